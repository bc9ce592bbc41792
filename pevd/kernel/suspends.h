/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/abi.h"
#include "kernel/suspends-abi.h"

/*
 * The records' clock stands still in a suspend, so the present relates it to CLOCK_BOOTTIME only
 * for what came after the last one. No process runs near the moment of a suspend, and the kernel
 * does not keep it. A pinned BPF program does, whether pevd is running or not.
 *
 * All but the first function take NULL for a log that stays empty. The program runs only while
 * pevd is frozen, so they need no barriers.
 */

typedef struct Suspends {
	uint64_t n;
	Moment before[MAX_SUSPENDS]; /* oldest first */
} Suspends;

/* Starts the program unless it runs. The log stays NULL on a machine that cannot be suspended. */
int suspend_log_open(SuspendLog **out);
SuspendLog *suspend_log_close(SuspendLog *log);

/* Tells the program where the records' clock stands, which it cannot read. */
void suspend_log_set_clock(SuspendLog *log, const PmuStatus *status);
void suspend_log_read(const SuspendLog *log, Suspends *out);
/* Forgets the suspends before `time`, up to which all records have been taken. */
void suspend_log_release(SuspendLog *log, uint64_t time);
