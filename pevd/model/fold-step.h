/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/fold.h"

/*
 * The means of fold.c. A step takes some detail from the entries that have not found room yet, adds
 * up those that have become equal, and keeps the heaviest of the sums.
 *
 * The steps only note what is to become of each entry and frame; fold-finish.c carries that out. Their
 * tables take about as much memory as the profile's indexes, which are freed first.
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

typedef enum FoldSource {
	SOURCE_SAMPLES,
	SOURCE_CPU_TOTALS, /* see event_cpu_total() */
} FoldSource;

/* Beside its FoldLoss, in the fate of an entry that has found room. */
#define FATE_KEPT (1 << 7)

/* An innermost frame that is kept without its callers. */
typedef struct Leaf {
	struct LeafKey {
		uint32_t object, offset_low, offset_high;
	} key;
} Leaf;

typedef struct Folder {
	Profile *from;
	uint32_t current_minute;
	const SoftSpan *soft_reboot; /* the one whose tag is kept */

	/* What is kept so far. */
	uint8_t *fates; /* by entry */
	uint64_t *frames; /* a bit for each */
	bool *objects;
	Table leaves; /* an entry that keeps only its leaf has the position here as its stack */

	bool keeps_cpu_totals;
	Table cpu_totals; /* of the entries that have just lost their CPU */

	/* The step under way. A sum goes by the ID of its first entry. */
	unsigned int loss;
	uint32_t *sum_of; /* by entry: its sum's ID + 1, or 0; NULL between steps */
	uint32_t *ranks; /* the sums, heaviest first */
	uint32_t n_sums;

	int error; /* the first; from then on the functions below do nothing */
} Folder;

void folder_init(Folder *f, Profile *from, uint32_t current_minute, bool keeps_cpu_totals);
void folder_clear(Folder *f);

/* Ends the step before it. It passes over entries that have lost more than `loss` already. */
void folder_begin_step(Folder *f, FoldSource source, unsigned int loss);
/*
 * Keeps what fits of these groups, and leaves the rest of the budget in it. Returns whether any
 * stack was left out for want of frames.
 */
bool folder_keep(Folder *f, unsigned int groups, FoldBudget *budget);
void folder_end_step(Folder *f);

/* Between steps, once no more entries will lose their CPU: makes their totals part of the source. */
void folder_add_cpu_totals(Folder *f);

static inline bool folder_keeps_frame(const Folder *f, uint32_t id)
{
	return f->frames[id / 64] >> id % 64 & 1;
}

static inline bool loss_leaves_leaf(unsigned int loss)
{
	return (loss & LOSE_STACK) == LOSE_CALLERS;
}

/* What is left of a key, but for its stack. */
static inline struct EntryKey folder_thin(const Folder *f, struct EntryKey key, unsigned int loss)
{
	if (key.soft_reboot && !soft_span_owns(f->soft_reboot, &key))
		key.soft_reboot = 0;
	if (key.minute + PROFILE_RECENT_MINUTES < f->current_minute)
		key.minute = 0;
	if (loss & LOSE_CPU)
		key.cpu = CPU_FOLDED;
	if (loss & LOSE_TASK)
		key.task = key.unit = STRING_FOLDED;
	if (loss & LOSE_CALLERS)
		key.address = key.initcall = 0;

	return key;
}
