/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/fleet.h"

/* What the fleet's tests need of a member's first trial. It logs why it fails. */
int fleet_survey(Fleet *f, Member *member, Trial *trial);

/* Returns the ID of the culprit's owner among the fleet's. A failure is left in the arena. */
uint32_t fleet_owner_of(Fleet *f, const Culprit *culprit);
/* Likewise of its host. A rise is one finding, whether a machine shows it in a unit or in its cause. */
uint32_t fleet_host_of(Fleet *f, const Culprit *culprit);

/* What a finding of a member's trial is, before the fleet's tests. */
typedef enum Standing {
	STANDING_NONE, /* the machine has always been so much slower than those that it was lent */
	STANDING_SUSPECT,
	STANDING_TESTED,
	STANDING_CERTAIN,
} Standing;

Standing fleet_weigh(const Trial *trial, const Finding *finding);
/* Its rise, as a share of the boot. */
double fleet_share_of(const Trial *trial, const Finding *finding);
