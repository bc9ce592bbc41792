/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/lineup.h"

/*
 * These deal a fleet's boots into groups, with a subject for each machine. A failure is left in the
 * lineup's arena.
 */

/* Each machine's latest boot is judged against its history. */
void lineup_deal_histories(Lineup *l, Entries all);
void lineup_deal_against(Lineup *l, Entries candidates, Entries baseline);
