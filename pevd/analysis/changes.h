/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/* Something that differs between the systems that two boots ran on. */
typedef struct Change {
	/* A key of the record's "system"; or hostname, machine_id, mode, pevd_version, events or count. */
	const char *what;
	const char *text; /* one line for people, as in "kernel: 6.12.1 -> 6.12.2" */
	const char *name; /* of the event, for a count */
	Scalar before, after; /* unknown for events */

	/* Of a command line that both know, and of the events' definitions. */
	bool has_words;
	Names added, removed;
} Change;

typedef LIST(Change) Changes;

/* The summaries are enough, and the result does not refer to them. */
Changes changes_between(Arena *arena, const Boot *before, const Boot *after);

Scalar scalar_of_number(Arena *arena, int64_t number);
