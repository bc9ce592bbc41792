/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/*
 * A copy of a user stack, as it lies in a ring. The kernel patches and pevd's BPF programs lay their
 * rings out alike: a page with the tail, a page with the head, and the records, none of which wraps.
 */

#include <linux/types.h>

#define STACK_COPY_BUSY (1U << 31)
/* No record is larger. */
#define STACK_COPY_MAX (128U << 10)

/* Of one that lies below the stack pointer. */
#define STACK_RED_ZONE 128

typedef struct StackCopy {
	__u32 size; /* from `key` on, with STACK_COPY_BUSY while it is written */
	__u32 reserved;
	__u64 key; /* with `tid` it tells whose this is: the sample's time, or STACK_COPY_KEY() */
	__u32 pid, tid;
	__u64 address; /* of the first byte */
	__u64 registers_mask; /* as perf's sample_regs_user; 0 for a bpf_user_pt_regs_t */
	/* The registers follow, and then the bytes. */
} StackCopy;

/* A BPF program numbers the copies that it makes on a CPU. 0 is none. */
#define STACK_COPY_SERIAL_MASK 0x7fff
#define STACK_COPY_KEY(cpu, serial) ((__u64)(cpu) << 16 | (STACK_COPY_SERIAL_MASK & (serial)))
