/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/fleet.h"

/* Puts the members' findings together: one for each culprit, in each group and in the whole. */

typedef enum ClaimKind {
	CLAIM_CHANCE, /* a regression alone, but no more than chance gives among so many */
	CLAIM_SUSPECT,
	CLAIM_SHARED, /* by the proof that too many machines have it */
	CLAIM_OWN,
} ClaimKind;

/* A finding of one member. */
typedef struct Claim {
	const Member *member;
	ClaimKind kind;
	uint32_t owner;
	bool has_stacks;
	Finding finding;
	Machines machines; /* those of the member's that have it */
} Claim;

typedef struct Docket {
	LIST(Claim) claims;
	LIST(struct MemberBudget {
		const Member *member;
		BrokenBudget budget;
	})
	budgets;
} Docket;

/* A failure is left in the arena. */
void fleet_merge(Fleet *f, Docket *docket, Verdict *out);
