/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/fold.h"

/*
 * The means of fold.c. A step takes some detail from the entries that have not found room yet, adds
 * up those that have become equal, and copies the heaviest of the sums into the new profile.
 */

typedef enum FoldLoss {
	LOSE_NOTHING = 0,
	LOSE_CPU = 1 << 0,
	LOSE_CALLERS = 1 << 1, /* and the address */
	LOSE_STACK = 1 << 2 | LOSE_CALLERS,
	LOSE_TASK = 1 << 3, /* and the unit */
} FoldLoss;

typedef enum FoldGroup {
	GROUP_BOOT = 1 << 0,
	GROUP_LATEST = 1 << 1, /* the minutes that FOLD_LATEST_MINUTES touches */
	GROUP_HOUR = 1 << 2 | GROUP_LATEST,
	GROUP_OLDER = 1 << 3,
	GROUP_ALL = GROUP_BOOT | GROUP_HOUR | GROUP_OLDER,
} FoldGroup;

/* Entries whose IDs are those of the old profile. */
typedef struct FoldSource {
	const Table *entries;
	bool *placed;
} FoldSource;

typedef struct Folder {
	const Profile *from;
	Profile *to;
	uint32_t current_minute;
	uint32_t *stacks, *objects; /* ID in `from` to ID in `to`; 0 if not copied */
	Table leaves;
	Buffer path; /* scratch */

	FoldSource samples;
	bool keeps_cpu_totals;
	Table cpu_totals; /* those of `from`, and those of the entries that have just lost their CPU */

	/* The step under way. */
	FoldSource *source;
	unsigned int loss;
	Entry *sums;
	uint32_t n_sums;
	uint32_t *sum_of; /* by position in the source: the sum's position + 1, or 0 */
	struct FoldRank *ranks; /* the sums, heaviest first */
	bool *kept; /* by the sum's position */

	int error; /* the first; from then on the functions below do nothing */
} Folder;

void folder_init(Folder *f, const Profile *from, uint32_t current_minute, bool keeps_cpu_totals);
void folder_clear(Folder *f);

/* Ends the step before it. It passes over entries that have lost more than `loss` already. */
void folder_begin_step(Folder *f, FoldSource *source, unsigned int loss);
/*
 * Copies what fits of these groups, and leaves the rest of the budget in it. Returns whether any
 * stack was left out for want of frames.
 */
bool folder_keep(Folder *f, unsigned int groups, FoldBudget *budget);
void folder_end_step(Folder *f);
