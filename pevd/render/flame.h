/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/selection.h"

/* The geometry of a flame graph, in units of weight and rows. */

typedef enum BoxKind {
	BOX_TASK, /* and the one below them all */
	BOX_USER,
	BOX_KERNEL,
} BoxKind;

typedef struct Box {
	struct BoxKey {
		uint32_t task, call; /* CALL_ROOT for the task's own box */
	} key;
	const char *name; /* borrowed from the selection */
	BoxKind kind;
	uint32_t parent; /* the position of the box below */
	uint32_t row;
	uint64_t start, weight;
	uint64_t filled; /* by the children placed so far */
} Box;

typedef struct Flame {
	Table boxes; /* the first is "all" */
	Box **shown; /* from the bottom row up */
	uint32_t n_shown, n_rows;
} Flame;

/* Shows at most `limit` boxes, the widest. Clear the flame even after a failure. */
int flame_init(Flame *f, const Selection *s, uint32_t limit);
void flame_clear(Flame *f);
