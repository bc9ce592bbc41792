/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/phase.h"

/*
 * What follows the profile in a request to `pevd-worker boot`: this, a timeline, and then a query
 * for each sampled event. Times are by the records' clock.
 */
typedef struct BootFacts {
	uint64_t start, phase_end[N_BOOT_PHASES];
	int64_t clock_offset; /* as in a timeline */
	uint32_t n_ended; /* phases */
	uint32_t has_clock; /* so an initcall's `running` is known */
} BootFacts;
