/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/fleet.h"

/*
 * The fleet's tests, once all members have been surveyed. They set each member's `is_confirmed` and
 * `proofs`, and the bars for suspects. A failure is left in the arena.
 */
void fleet_prove(Fleet *f);

/* Whether each machine's suspects stand as they do when it is checked alone. */
bool fleet_is_small(const Fleet *f);
