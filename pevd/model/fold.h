/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/soft-span.h"

/*
 * Keeps a profile within a bound. Entries fall into three groups that do not compete for room: the
 * boot, the last hour, and the rest. Within each, those with the most samples stay whole, but the
 * latest minutes have first claim on most of the hour's room, and keep a leaf where there are no
 * frames for more. The others lose their stack and address; if there are too many even then, the
 * lightest lose their task, unit and CPU as well.
 * No weight is ever lost, nor moved to another event, phase or minute.
 *
 * Entries are kept by CPU, so each CPU past the first few adds to the limits. There the same stack
 * also recurs on many CPUs, so an entry that does not fit loses its CPU first, and then its callers.
 * What it weighed stays known for its CPU; see event_cpu_total().
 */

#define FOLD_LATEST_MINUTES 5
#define FOLD_BASE_CPUS 4
/* More would let the checkpoint outgrow its limit. */
#define FOLD_MAX_CPUS 128

typedef struct FoldBudget {
	uint32_t entries, frames;
} FoldBudget;

/* For up to FOLD_BASE_CPUS. */
typedef struct FoldLimits {
	FoldBudget boot, recent, older; /* what stays whole */
	uint32_t stackless; /* entries that keep all but their stack */
	FoldBudget full; /* when to fold; well above the sum of the others */
} FoldLimits;

extern const FoldLimits fold_default_limits;

bool fold_is_due(const Profile *p, const FoldLimits *limits);

/*
 * Makes a smaller profile, which has only the strings and objects that its entries use. It is made in
 * the memory of the frames and entries of `p`. Even after an error, `p` has only its strings and objects left.
 * Entries with the tag of another soft reboot than this one lose it.
 */
int fold_profile(Profile *p, const FoldLimits *limits, uint32_t current_minute,
		 const SoftSpan *soft_reboot, Profile **out);
