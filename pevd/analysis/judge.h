/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/leads.h"

/* The verdict on one baseline and its candidates. */

typedef struct Comparison {
	Metrics *metrics;
	Proofs proofs;
	bool may_compare; /* or else only budgets and the deadline count */
	bool may_test; /* or else what is slower is only a suspect */
	bool with_stacks;
	Grounds grounds; /* those that the metrics do not show */
} Comparison;

/* It logs why it fails. */
int judge(const Comparison *c, const Settings *settings, Arena *arena, Verdict *out);
