/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/budget-uses.h"

#include "base/log.h"
#include "config/parameters.h"

int budget_uses_init(BudgetUses *u, const Settings *settings)
{
	*u = (BudgetUses){ settings, calloc(settings->n_budgets + 1, sizeof(*u->uses)) };

	return u->uses ? 0 : log_oom();
}

void budget_uses_clear(BudgetUses *u)
{
	free(u->uses);
}

static BudgetUse use_of(const Budget *budget, const char *name, int64_t start, BudgetUse so_far)
{
	if (so_far == BUDGET_USED || !name || !budget_matches(budget, name))
		return so_far;

	return known(start) ? BUDGET_USED : BUDGET_ABSENT;
}

static BudgetUse use_of_count(const char *name, const Boot *boot)
{
	const BootEvent *event = boot_event(boot, name);

	if (!event)
		return boot_unavailable(boot, name) || parameter_find_default(name) ?
			       BUDGET_UNAVAILABLE :
			       BUDGET_NEVER;

	return known(boot_event_whole_count(event, PHASE_RANGE_ALL)) ? BUDGET_USED : BUDGET_ABSENT;
}

static BudgetUse use_in(const Budget *budget, const Boot *boot)
{
	BudgetUse use = BUDGET_NEVER;

	switch (budget->kind) {
	case BUDGET_PHASE:
		FOR_EACH(phase, boot->phases)
			use = use_of(budget, phase_name(phase->phase), phase->start, use);
		return streq(budget->pattern, "boot") ? BUDGET_USED : MAX(use, BUDGET_ABSENT);
	case BUDGET_INITCALL:
		if (boot->initcalls.n == 0 || boot_unavailable(boot, "builtin_initcalls"))
			return BUDGET_UNAVAILABLE;
		FOR_EACH(call, boot->initcalls)
			use = use_of(budget, call->module ? NULL : call->name, call->times.start,
				     use);
		return use;
	case BUDGET_MODULE:
		if (!boot_event(boot, "module_load") && boot->initcalls.n == 0)
			return BUDGET_UNAVAILABLE;
		FOR_EACH(call, boot->initcalls)
			use = use_of(budget, call->module, call->times.start, use);
		FOR_EACH(module, boot->modules)
			use = use_of(budget, module->name, UNKNOWN, use);
		return use;
	case BUDGET_UNIT:
		FOR_EACH(unit, boot->units)
			use = use_of(budget, unit->name, unit->times.start, use);
		return boot->units.n > 0 ? use : BUDGET_UNAVAILABLE;
	default:
		return use_of_count(budget->pattern, boot);
	}
}

static void note(BudgetUses *u, const Boot *boot, bool is_judged)
{
	for (size_t i = 0; i < u->settings->n_budgets; i++) {
		BudgetUse use;

		if (u->uses[i] == BUDGET_USED || (!is_judged && u->uses[i] != BUDGET_NEVER))
			continue;

		use = use_in(&u->settings->budgets[i], boot);
		if (is_judged)
			u->uses[i] = MAX(u->uses[i], use);
		else if (use == BUDGET_USED || use == BUDGET_ABSENT)
			u->uses[i] = BUDGET_ABSENT;
	}
}

void budget_uses_note_metrics(BudgetUses *u, const Metrics *m)
{
	for (size_t i = m->sizes.boots; i-- > 0;)
		note(u, m->boots[i], i >= m->sizes.baseline);
}

static bool is_lacking(const BudgetUses *u, size_t i)
{
	return u->uses[i] == BUDGET_NEVER && !is_glob(u->settings->budgets[i].pattern);
}

bool budget_uses_lack_a_name(const BudgetUses *u)
{
	for (size_t i = 0; i < u->settings->n_budgets; i++)
		if (is_lacking(u, i))
			return true;

	return false;
}

void budget_uses_search(BudgetUses *u, Catalog *catalog)
{
	for (size_t i = catalog->entries.n; i-- > 0 && budget_uses_lack_a_name(u);) {
		CLEANUP(boot_freep) Boot *boot = NULL;

		if (catalog_read_or_skip(&catalog->entries.items[i], WITH_OWNERS, &boot) == 0)
			note(u, boot, false);
	}
}

void budget_uses_report(const BudgetUses *u, Arena *arena, Verdict *v)
{
	for (size_t i = 0; i < u->settings->n_budgets; i++) {
		const Budget *budget = &u->settings->budgets[i];
		const char *name = arena_escape(arena, budget->pattern);
		bool has_passed = v->outcome == OUTCOME_PASS;

		if (u->uses[i] != BUDGET_USED)
			list_add(arena, &v->unused_budgets,
				 { budget->kind, name, budget->limit,
				   is_lacking(u, i) ? BUDGET_NEVER :
						      MAX(u->uses[i], BUDGET_ABSENT) });
		if (!is_lacking(u, i) || v->outcome == OUTCOME_REGRESSION)
			continue;

		v->outcome = OUTCOME_INCONCLUSIVE;
		v->reason = arena_printf(arena,
					 "%s%sThe %s budget names %s, which no boot has had.",
					 has_passed ? "" : v->reason, has_passed ? "" : " ",
					 budget_kind_name(budget->kind), name);
	}
}
