/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/history.h"

/* The wall clock was set. Less than a second is only drift, and no step. */
typedef struct HistoryStep {
	const char *boot_id;
	int64_t uptime; /* CLOCK_BOOTTIME */
	int64_t wall_before, wall_after;
} HistoryStep;

typedef LIST(HistoryStep) HistorySteps;

/* All that it has, in the order in which they were written. They are in the arena, which can fail. */
HistorySteps history_steps(const History *h, Arena *arena);
