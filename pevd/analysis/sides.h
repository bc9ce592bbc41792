/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/statistics.h"
#include "store/catalog.h"

/* Which boots a diff is about. */

enum {
	BEFORE,
	AFTER,
	N_DIFF_SIDES
};

typedef struct DiffSide {
	LIST(Boot *) boots; /* oldest first, and with their owners; never none */
	struct {
		size_t unlike, unfinished, unreadable;
		size_t shared; /* the other side has them */
		size_t surplus; /* older than the last MAX_SIDE */
	} left_out;
} DiffSide;

typedef struct Sides {
	Arena arena;
	DiffSide of[N_DIFF_SIDES];
	bool has_folder; /* otherwise each is one boot, which is taken whatever it is like */
	const char *unlike; /* how the boots after differ in kind from those before, or NULL */
} Sides;

/* Of two names, each a BOOT in `directory` or a folder. It logs why it fails. Clear it even then. */
int sides_open(Sides *s, const char *directory, char *const *names);
void sides_clear(Sides *s);

static inline const Boot *side_latest(const DiffSide *side)
{
	return side->boots.items[side->boots.n - 1];
}
