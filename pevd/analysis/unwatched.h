/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/* As a fleet's verdict names it. Either may be NULL. */
typedef struct Machine {
	const char *hostname, *machine_id;
} Machine;

typedef LIST(const Machine *) Machines;

/* An event that had gaps during any of some boots, with the most that it had on either side. */
typedef struct Unwatched {
	const char *name;
	int64_t before, after; /* summed over the CPUs */
	bool in_count; /* and not only in its samples */
	Machines machines; /* in a fleet, those that have one after */
} Unwatched;

typedef LIST(Unwatched) UnwatchedList;

/* The list does not refer to the boot. */
void unwatched_add_boot(Arena *arena, UnwatchedList *list, const Boot *boot, bool is_after);
/* Returns the item of that name in the list, or NULL if out of memory. */
Unwatched *unwatched_add(Arena *arena, UnwatchedList *list, const Unwatched *item);
