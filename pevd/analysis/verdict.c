/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/verdict.h"

#include <math.h>

const char *outcome_name(Outcome outcome)
{
	static const char *const names[N_OUTCOMES] = { "pass", "inconclusive", "regression" };

	return names[outcome];
}

const char *activity_name(Activity activity)
{
	return activity == ACTIVITY_UNKNOWN ? NULL : activity == ACTIVITY_RAN ? "ran" : "waited";
}

const char *finding_name(const Finding *finding)
{
	return isnan(finding->pace) ? culprit_host(&finding->culprit).name : "everything";
}

static void conclude(Verdict *v, Outcome outcome, const char *reason)
{
	v->outcome = outcome;
	v->reason = reason;
}

void verdict_decide(Verdict *v)
{
	const Grounds *g = &v->grounds;

	if (g->is_unfinished)
		conclude(v, OUTCOME_REGRESSION, "The boot did not finish by the deadline.");
	else if (g->is_slower)
		conclude(v, OUTCOME_REGRESSION, "Slower than the baseline, beyond its noise.");
	else if (g->is_over_budget)
		conclude(v, OUTCOME_REGRESSION, "Over budget.");
	else if (g->budgets_only)
		conclude(v, OUTCOME_PASS, "Nothing is over its budget.");
	else if (g->obstacle)
		conclude(v, OUTCOME_INCONCLUSIVE, g->obstacle);
	else if (g->has_suspects)
		conclude(
			v, OUTCOME_INCONCLUSIVE,
			"There are suspects, but too few boots to tell them from noise. Check more together.");
	else
		conclude(v, OUTCOME_PASS, "Nothing is slower than the baseline, beyond its noise.");
}

void verdict_add_counts(Arena *arena, Verdict *v)
{
	FOR_EACH(budget, v->budgets)
		if (budget->kind == BUDGET_COUNT)
			list_add(arena, &v->findings,
				 { .culprit = { OWNER_COUNT, budget->name, .change = UNKNOWN },
				   .baseline = UNKNOWN,
				   .candidate = (int64_t)budget->value,
				   .budget = (int64_t)budget->limit,
				   .is_certain = true,
				   .p_value = NAN,
				   .pace = NAN,
				   .where = budget->where });
}
