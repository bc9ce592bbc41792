/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <time.h>

#include "base/macro.h"

/* In nanoseconds. */
static inline uint64_t clock_now(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

/* How far CLOCK_BOOTTIME is ahead of CLOCK_MONOTONIC; never more than that. */
static inline uint64_t clock_time_suspended(void)
{
	uint64_t best = 0;

	/* Being interrupted between the two readings makes it less, but hardly each time. */
	for (int i = 0; i < 3; i++) {
		uint64_t all = clock_now(CLOCK_BOOTTIME), awake = clock_now(CLOCK_MONOTONIC);

		if (all > awake + best)
			best = all - awake;
	}

	return best;
}
