/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/*
 * What off-cpu.bpf.c shares with the daemon. A pevd takes over the programs of the one before it, so
 * a change here needs a new name for the folder of pins. Times are CLOCK_MONOTONIC.
 */

#include <linux/types.h>

#define OFF_CPU_KERNEL_FRAMES 48
#define OFF_CPU_USER_FRAMES 64

/* The task sleeps on. */
#define OFF_CPU_CONTINUES 0x8000

/* What one task has done since its last record. */
typedef struct OffCpuHeader {
	__u64 start, end; /* of a sleep; equal if it has not slept */
	__u64 running, waiting; /* before `start` */
	__u64 cgroup;
	__u32 pid, tid;
	__u16 cpu, n_kernel, n_user;
	__u16 copy; /* the serial number of its user stack's copy, and OFF_CPU_CONTINUES */
	char comm[16];
} OffCpuHeader;

/* In the ring it ends after its last frame. */
typedef struct OffCpuRecord {
	OffCpuHeader header;
	/* Where it slept: the kernel's, then the user's, each innermost first. */
	__u64 frames[OFF_CPU_KERNEL_FRAMES + OFF_CPU_USER_FRAMES];
} OffCpuRecord;

typedef struct OffCpuTotals {
	__u64 started; /* CLOCK_BOOTTIME */
	__u64 lost; /* records, for want of room in the ring or for the task */
} OffCpuTotals;
