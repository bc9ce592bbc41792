/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/*
 * What suspends.bpf.c shares with pevd. The program outlives the process that loaded it, so a change
 * here needs new names for the pins. A Moment is also part of the checkpoint's format.
 */

#include <linux/types.h>

#define MAX_SUSPENDS 64

typedef struct Moment {
	__u64 time; /* by the records' clock */
	__u64 boottime;
} Moment;

typedef struct SuspendLog {
	/* The program writes these. */
	__u64 suspended; /* CLOCK_BOOTTIME less CLOCK_MONOTONIC */
	__u64 last_step; /* CLOCK_MONOTONIC */
	__u64 head;
	Moment before[MAX_SUSPENDS]; /* a ring, with the last moment before each suspend */

	/* pevd writes these. */
	__u64 tail;
	__s64 clock_offset; /* the records' clock less CLOCK_MONOTONIC */
} SuspendLog;
