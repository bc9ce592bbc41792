/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/*
 * A record has what pevd counted of a unit's tasks, which is 0 also where it saw none of them. This
 * is what those counts say about the unit. Whatever shows or compares them takes them from here.
 */
typedef struct TaskTimes {
	Times times; /* a 0 that is no measurement is UNKNOWN */
	bool is_partial; /* running, waiting and blocked are lower bounds */
} TaskTimes;

TaskTimes task_times_of_unit(const Boot *boot, Phase phase, const char *name, const Times *stored);
