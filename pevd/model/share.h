/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/*
 * For how many nanoseconds a hardware event was enabled, and for how many of those it had a counter,
 * added up over the CPUs. Both are 0 for any other event. No count is ever scaled by it.
 */
typedef struct Share {
	uint64_t enabled, running;
} Share;

static inline bool share_is_partial(Share share)
{
	return share.running < share.enabled;
}

/* For "%.2f", which must not round a part up to 100. */
static inline double share_percent(Share share)
{
	if (!share_is_partial(share))
		return 100;

	return MIN(100 * (double)share.running / (double)share.enabled, 99.99);
}
