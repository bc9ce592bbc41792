/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/profile.h"

/*
 * Keeps a profile within a bound. Entries fall into three groups that do not compete for room: the
 * boot, the last hour, and the rest. Within each, those with the most samples stay whole. The
 * others lose their stack and address; if there are too many even then, the lightest lose their
 * task, unit and CPU as well. No weight is ever lost, nor moved to another event, phase or minute.
 */

typedef struct FoldBudget {
	uint32_t entries, frames;
} FoldBudget;

typedef struct FoldLimits {
	FoldBudget boot, recent, older; /* what stays whole */
	uint32_t stackless; /* entries that keep all but their stack */
	FoldBudget full; /* when to fold; well above the sum of the others */
} FoldLimits;

extern const FoldLimits fold_default_limits;

static inline bool fold_is_due(const Profile *p, const FoldLimits *limits)
{
	return p->entries.n > limits->full.entries || p->stacks.n > limits->full.frames;
}

/* Makes a smaller copy, which has only the strings and objects that its entries use. */
int fold_profile(const Profile *p, const FoldLimits *limits, uint32_t current_minute,
		 Profile **out);
