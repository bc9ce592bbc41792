/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/check.h"

#include "base/log.h"
#include "base/progress.h"

void check_clear(Check *c)
{
	trial_clear(&c->trial);
	fleet_clear(&c->fleet);
	lineup_clear(&c->lineup);
	arena_clear(&c->arena);
}

static int check_alone(Check *c, const Settings *settings, BudgetUses *uses)
{
	int r;

	c->trial = (Trial){ c->lineup.groups.items->subjects.items, settings, &c->arena,
			    .with_stacks = true };
	r = trial_run(&c->trial);
	if (r != 0)
		return r;

	/* A report goes on with the boots that were compared, and needs the room. */
	c->trial.past->metrics = metrics_free(c->trial.past->metrics);
	c->verdict = c->trial.verdict;
	budget_uses_note_metrics(uses, c->trial.metrics);
	return 0;
}

int check_run(Check *c, const CheckRequest *request, const Settings *settings)
{
	CLEANUP(budget_uses_clear) BudgetUses uses = {};
	CLEANUP(progress_end) Progress progress = {};
	Lineup *l = &c->lineup;
	int r;

	progress_begin(&progress, "Checking the boots", 0);
	r = budget_uses_init(&uses, settings) ?: lineup_open(l, request);
	if (r != 0)
		return r;

	c->fleet = (Fleet){ .lineup = l, .settings = settings, .arena = &c->arena };
	r = l->is_fleet ? fleet_check(&c->fleet, &uses, &c->verdict) :
			  check_alone(c, settings, &uses);
	if (r != 0)
		return r;

	/* The gate has not needed the history so far, and does without one that it cannot read. */
	if (budget_uses_lack_a_name(&uses) && !request->baseline)
		(void)catalog_open(&l->earlier, l->directory);
	budget_uses_search(&uses, &l->named);
	budget_uses_search(&uses, &l->earlier);
	budget_uses_report(&uses, &c->arena, &c->verdict);

	c->verdict.left_out.unreadable =
		catalog_count_skipped(&l->named) + catalog_count_skipped(&l->earlier);
	return c->arena.error ? log_oom() : 0;
}
