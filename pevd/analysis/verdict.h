/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/changes.h"
#include "analysis/culprit.h"
#include "analysis/unwatched.h"
#include "config/settings.h"

/*
 * What a check has found, of one machine or of a fleet; docs/check.md and docs/fleets.md say what each
 * value means. It is all in one arena, and refers to no boot. A time may be UNKNOWN.
 */

/* With fewer boots in the baseline, nothing passes. */
#define MIN_BASELINE_TO_PASS 10

/* From the best to the worst. */
typedef enum Outcome {
	OUTCOME_PASS,
	OUTCOME_INCONCLUSIVE,
	OUTCOME_REGRESSION,
	N_OUTCOMES,
} Outcome;

const char *outcome_name(Outcome outcome);

typedef enum Activity {
	ACTIVITY_UNKNOWN,
	ACTIVITY_RAN,
	ACTIVITY_WAITED_FOR_CPU,
	ACTIVITY_BLOCKED,
} Activity;

/* "ran", "waited" or NULL. */
const char *activity_name(Activity activity);

typedef struct GrownStack {
	const char *event; /* NULL if there is no stack */
	const char *task;
	Names frames; /* outermost first */
	int64_t change;
	bool is_whole; /* there were no earlier stacks to subtract */
	bool is_cut; /* the callers of its outermost frame are not known */
} GrownStack;

typedef struct Since {
	const char *boot_id; /* NULL if it is not known */
	int64_t realtime;
	bool or_earlier, is_drift;
} Since;

/* Where in a fleet a finding or a broken budget is. It has no machines in one machine's verdict. */
typedef struct Whereabouts {
	Machines machines;
	size_t group; /* whose figures it has, counted from 1 */
	Numbers groups; /* all that have it; empty in a group's own verdict */
} Whereabouts;

/* Of a count it has only the culprit's kind and name, `candidate` and `budget`. */
typedef struct Finding {
	Culprit culprit;
	int64_t baseline, candidate, budget;
	bool is_new, unfinished;
	bool is_certain; /* it or an effect is over a budget or unfinished, which needs no test */
	double p_value; /* NAN if it was not tested */

	Activity activity;
	int64_t running_change, waiting_change;
	GrownStack stack;
	LIST(Culprit) effects;
	Since since;
	double pace; /* of a phase in which everything is slower alike; otherwise NAN */
	const char *largest; /* of any other phase: its part that grew most, or NULL */

	/* In a fleet, where a regression can have suspects beside its findings. */
	Whereabouts where;
	bool is_suspect;
	const Machine *example;
	Changes changes; /* on that machine */
	const struct Member *source; /* of the figures; see analysis/fleet.h */
} Finding;

typedef LIST(Finding) Findings;

/* That of the culprit's host, or "everything". */
const char *finding_name(const Finding *finding);

typedef struct BrokenBudget {
	BudgetKind kind;
	const char *name;
	uint64_t limit, value;
	Whereabouts where;
} BrokenBudget;

typedef LIST(BrokenBudget) BrokenBudgets;

typedef enum BudgetUse {
	BUDGET_NEVER, /* no boot has had it */
	BUDGET_ABSENT, /* other boots have, but those judged have no figure for it */
	BUDGET_UNAVAILABLE, /* the machine cannot measure it */
	BUDGET_USED,
} BudgetUse;

typedef struct UnusedBudget {
	BudgetKind kind;
	const char *name;
	uint64_t limit;
	BudgetUse why;
} UnusedBudget;

/* What an outcome follows from. */
typedef struct Grounds {
	bool is_slower; /* by the test, so the findings are no mere suspects */
	bool is_unfinished, is_over_budget;
	bool has_suspects;
	bool budgets_only;
	const char *obstacle; /* a sentence that says why there can be no pass, or NULL */
} Grounds;

typedef struct Verdict {
	Grounds grounds;
	Outcome outcome;
	const char *reason;

	Findings findings; /* largest first */
	BrokenBudgets budgets;
	LIST(UnusedBudget) unused_budgets;
	UnwatchedList gaps;
	struct {
		size_t unlike, unfinished, unreadable;
	} left_out;

	/* Of one machine. */
	Changes changes;
	Names candidates, baseline; /* boot IDs */
	const char *accepted; /* or NULL */

	/* Of a fleet, and of each of its groups. */
	LIST(struct Verdict) groups;
	size_t n_machines, n_boots;

	/* Of a group. */
	size_t group; /* counted from 1 */
	const char *kind;
	Machines unconfirmed;
} Verdict;

#define VERDICT_HAS_DRIFTED "The boots have drifted: they have become slower little by little."

/* Sets the outcome and the reason from the grounds. */
void verdict_decide(Verdict *v);
/* Adds a finding for each count that is over its budget. They have no size, and so come last. */
void verdict_add_counts(Arena *arena, Verdict *v);
