/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/metrics.h"
#include "analysis/verdict.h"

/* The steps from some metrics to findings, in their order. Each returns a negative errno. */

/* So many boots before the latest may already have had its regression. */
#define LOOK_BACK 2

/* An owner that has become slower, or is over its budget. It becomes a finding, or an effect. */
typedef struct Lead {
	uint32_t owner;
	Measure measure; /* the one that rose most */
	double size; /* the rise, or the excess over its budget if that is more */
	bool is_excess;
	double noise; /* by how much that measure differs between boots anyway */
	double p_value; /* NAN if it was not tested */
	double budget; /* NAN if it is within any */
	bool unfinished; /* a boot was still waiting for it at the deadline */
	double stuck; /* for so long */
	bool is_certain; /* as in a Finding */

	Activity activity;
	GrownStack stack;
	bool on_timer; /* its stack is that of a sleep for a set time */

	bool is_general; /* a phase's, in which everything is slower alike */
	bool has_cause; /* one of its own is listed under it */
	struct Lead *origin; /* NULL if it stands for itself */
} Lead;

typedef struct Leads {
	const Metrics *metrics;
	Lead *items; /* with room for all owners, so they never move */
	size_t n;
} Leads;

int leads_init(Leads *l, const Metrics *m);
void leads_clear(Leads *l);
/* The owner's lead, which is made if need be. Its measure is that with the greatest size. */
Lead *leads_add(Leads *l, uint32_t owner, Measure measure, double size);

/* A rise that too many machines of a fleet have for it to be chance. */
typedef struct Proof {
	Culprit culprit;
	double noise, p_value;
} Proof;

typedef LIST(Proof) Proofs;

/* detect.c: those that the permutation test finds, those that a fleet has, or else the suspects. */
int detect_rises(Leads *l);
int detect_proven(Leads *l, Metrics *m, Proofs proofs);
int detect_suspects(Leads *l);

/* budgets.c. The second returns whether a candidate was recorded at the deadline. */
BrokenBudgets budgets_check(Leads *l, const Settings *settings, Arena *arena);
bool deadline_check(Leads *l);

/* explain.c: sorts them by size, and gives each its activity and stack. It logs why it fails. */
int leads_explain(Leads *l, bool with_stacks, Arena *arena);

/* effects.c: gives an origin to each that is only the effect of another. */
int leads_link(Leads *l);

/* describe.c: those that stand for themselves. */
Findings leads_describe(const Leads *l, Arena *arena);

static inline bool lead_is_cause(const Leads *l, const Lead *lead)
{
	return metrics_owner(l->metrics, lead->owner)->key.kind == OWNER_CAUSE;
}

/* The rise of any measure of the lead's owner; NAN if unknown. */
double lead_rise(const Leads *l, const Lead *lead, Measure measure);
/* How many times as long as in the baseline most things took in a phase. */
double leads_pace(const Leads *l, Phase phase);
