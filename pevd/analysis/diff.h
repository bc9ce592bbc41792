/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/changes.h"
#include "analysis/shift.h"
#include "analysis/sides.h"
#include "analysis/unwatched.h"
#include "model/owner.h"

/* What differs between two boots, or between the medians of two sets; docs/records.md has the rules. */

typedef enum DiffStatus {
	DIFF_CHANGED,
	DIFF_NEW,
	DIFF_GONE,
	DIFF_UNFINISHED,
} DiffStatus;

const char *diff_status_name(DiffStatus status);

/* Of a phase, a count or an owner. Each amount may be UNKNOWN. */
typedef struct DiffRow {
	const char *name;
	int64_t before, after, change;

	const char *unit; /* of a count or a cause; may be NULL */

	/* Of an owner. Only a unit or a cause has a phase. */
	DiffStatus status;
	Phase phase;
	int64_t running_change;

	/* Of a cause, whose amounts above are its time on the path. The text may be NULL. */
	const char *cause_kind, *text;
	int64_t asleep_before, asleep_after, asleep_change;
} DiffRow;

typedef LIST(DiffRow) DiffRows;

typedef struct DiffOwners {
	bool is_known; /* both sides have watched that kind */
	DiffRows rows; /* those that differ, largest change first */
	size_t n_omitted;
} DiffOwners;

#define N_DIFF_KINDS (OWNER_UNIT + 1)

typedef struct Diff {
	const Sides *sides;
	Shift shift; /* of the boot's length */
	Arena arena;
	Changes changes;
	DiffRows phases, outer_phases, counts;
	UnwatchedList gaps;
	DiffOwners owners[N_DIFF_KINDS], causes;
} Diff;

/* The sides are borrowed. It logs why it fails. */
int diff_sides(const Sides *sides, Diff *out);
void diff_clear(Diff *diff);

/* Keeps the first rows of each kind of owner, and if `keeps_unusual` all that did not just change. */
void diff_limit(Diff *diff, size_t limit, bool keeps_unusual);
