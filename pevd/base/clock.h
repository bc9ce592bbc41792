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
