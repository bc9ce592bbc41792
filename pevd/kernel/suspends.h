/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/abi.h"
#include "kernel/record.h"
#include "kernel/suspends-abi.h"

/*
 * The records' clock stands still in a suspend, so the present relates it to CLOCK_BOOTTIME only
 * for what came after the last one. No process runs near the moment of a suspend, and the kernel
 * does not keep it. A pinned BPF program does, whether pevd is running or not.
 *
 * The functions that take a log take NULL for one that stays empty. The program runs only while
 * pevd is frozen, so they need no barriers.
 */

typedef struct Suspends {
	uint64_t n;
	Moment before[MAX_SUSPENDS]; /* oldest first */
} Suspends;

/* CLOCK_BOOTTIME for a time by the records' clock, which is before `now`. */
static inline uint64_t suspends_date(const Moment *before, size_t n, Moment now, uint64_t time)
{
	for (size_t i = 0; i < n; i++)
		if (time <= before[i].time)
			return clock_convert(time, before[i].time, before[i].boottime);

	return clock_convert(time, now.time, now.boottime);
}

/* Starts the program unless it runs. The log stays NULL on a machine that cannot be suspended. */
int suspend_log_open(SuspendLog **out);
SuspendLog *suspend_log_close(SuspendLog *log);

/* Tells the program where the records' clock stands, which it cannot read. */
void suspend_log_set_clock(SuspendLog *log, const PmuStatus *status);
void suspend_log_read(const SuspendLog *log, const PmuStatus *status, Suspends *out);
/* Forgets the suspends before `time`, up to which all records have been taken. */
void suspend_log_release(SuspendLog *log, uint64_t time);
