/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/metrics.h"

/* The steps of a check, in their order. Each returns a negative errno, and logs nothing. */

/* So many boots before the latest may already have had its regression. */
#define LOOK_BACK 2

typedef enum Activity {
	ACTIVITY_UNKNOWN,
	ACTIVITY_RAN,
	ACTIVITY_WAITED_FOR_CPU,
	ACTIVITY_BLOCKED,
} Activity;

/* An owner that has become slower, or is over its budget. */
typedef struct Finding {
	uint32_t owner;
	Measure measure; /* the one that rose most */
	double size; /* the rise, or the excess over its budget if that is more */
	bool is_excess;
	double noise; /* by how much that measure differs between boots anyway */
	double p_value; /* NAN if it was not tested */
	double budget; /* NAN if it is within any */
	bool unfinished; /* a boot was still waiting for it at the deadline */
	double stuck; /* for so long */

	Activity activity;
	json_object *stack; /* may be NULL */
	bool on_timer; /* its stack is that of a sleep for a set time */

	bool is_general; /* a phase's, in which everything is slower alike */
	struct Finding *cause; /* of this one; NULL if it stands for itself */
} Finding;

typedef struct Findings {
	const Metrics *metrics;
	Finding *items; /* with room for all owners, so they never move */
	size_t n;
} Findings;

int findings_init(Findings *f, const Metrics *m);
void findings_clear(Findings *f);
/* The owner's finding, which is made if need be. Its measure is that with the greatest size. */
Finding *findings_add(Findings *f, uint32_t owner, Measure measure, double size);

/* detect.c: those that the permutation test finds or, with too few boots for that, the suspects. */
int detect_rises(Findings *f);
int detect_suspects(Findings *f);

/* budgets.c: also appends each budget that is broken to `broken`. */
void budgets_check(Findings *f, const Settings *settings, json_object *broken);
/* Returns whether a candidate was recorded at the deadline. */
bool deadline_check(Findings *f);

/* explain.c: gives each its activity and stack. It logs why it fails. */
int findings_explain(Findings *f);

/* causes.c: gives a cause to each that is only the effect of another. */
int findings_link(Findings *f);

/* describe.c: those that stand for themselves, largest first, as in docs/check.md. */
json_object *findings_describe(const Findings *f);

/* The rise of any measure of the finding's owner; NAN if unknown. */
double finding_rise(const Findings *f, const Finding *finding, Measure measure);
/* How many times as long as in the baseline most things took in a phase. */
double findings_pace(const Findings *f, Phase phase);
