/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/suspends.h"

/*
 * Relates the past of the records' clock to CLOCK_BOOTTIME. The two part in each suspend, and drift
 * apart all the time, so the end of a phase is dated once, when it is first seen, and saved.
 */
typedef struct Clocks {
	int dir_fd;
	uint64_t started; /* a phase that has ended since then is seen at once */
	Moment phase_end[N_BOOT_PHASES];

	SuspendLog *suspends; /* may be NULL */
	bool tried_suspends;
	int suspends_error;
} Clocks;

/* The folder is borrowed. */
void clocks_init(Clocks *c, int dir_fd, uint64_t started);
void clocks_clear(Clocks *c);

/* For each new status. */
void clocks_update(Clocks *c, const PmuStatus *status);

/* CLOCK_BOOTTIME for a time at which the kernel was booting. */
uint64_t clocks_date_early(const Clocks *c, uint64_t time);
