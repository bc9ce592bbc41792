/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/budget-uses.h"
#include "analysis/lineup.h"
#include "analysis/trial.h"

/*
 * Each machine of a fleet gets the trial that it would get alone. This adds only what takes many
 * machines to see: which of their rises chance gives among so many, and which too many of them share.
 * docs/fleets.md has the method.
 *
 * Only one trial is in memory at a time. A first round keeps a few numbers of each, from which the
 * fleet's tests are made. The machines that are left with anything are then tried again, with stacks.
 */

/* A time that is far out in a member's latest boot. */
typedef struct Outlier {
	Proof proof; /* with a p-value once the fleet has proved it */
	uint32_t owner;
} Outlier;

typedef struct Member {
	const Subject *subject;
	size_t group; /* counted from 0 */

	/* From its first trial. */
	Grounds grounds; /* less what is only how that machine is; see Standing */
	bool is_certain; /* it has a finding that needs no test */
	bool has_lasted; /* its rise is so large and long that no fleet has it by chance */
	double p_value; /* its least, or NAN */
	double weight; /* of its rise, as its rivals have it */
	double suspect_shares
		[2]; /* its largest suspects, as shares of the boot, by whether a phase's */
	LIST(double) rivals; /* the highest weights that any choice of its boots has */
	double rival_chance; /* of each of those choices; 0 if it has too few boots for a test */
	LIST(Outlier) outliers;
	uint32_t first_owner; /* of its largest finding or outlier */

	/* From the fleet's tests. */
	bool is_confirmed;
	Proofs proofs;
} Member;

/* A machine's boots, which would be alike if nothing had changed, and how many are far out in a time. */
typedef struct Lot {
	uint32_t group, owner;
	Measure measure;
	uint16_t n, n_after, n_far, n_far_after;
} Lot;

typedef struct Fleet {
	const Lineup *lineup;
	const Settings *settings;
	Arena *arena;

	LIST(Member) members; /* by group */
	size_t n_machines;
	Pool names;
	Table owners; /* of OwnerKey: those of all machines */
	LIST(Lot) lots;
	TopTwo excursions[2]; /* of earlier boots, like `suspect_shares` */
	double suspect_bars[2]; /* a suspect with no higher share is what any boot may have */
	UnwatchedList gaps;
} Fleet;

/* fleet.c. These log why they fail. The verdict is in the arena. */
int fleet_check(Fleet *f, BudgetUses *uses, Verdict *out);
void fleet_clear(Fleet *f);
/* A member's trial, for a report. */
int fleet_try(const Fleet *f, const Member *member, bool with_stacks, Arena *arena, Trial *out);
