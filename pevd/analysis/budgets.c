/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/leads.h"

#include <math.h>

typedef struct Auditor {
	Leads *leads;
	const Settings *settings;
	Arena *arena;
	BrokenBudgets broken;
} Auditor;

/* Returns the limit if the value is over it, and otherwise NAN. */
static double check(Auditor *a, BudgetKind kind, const char *name, double value)
{
	for (size_t i = a->settings->n_budgets; i-- > 0;) {
		const Budget *budget = &a->settings->budgets[i];

		if (budget->kind != kind || !budget_matches(budget, name))
			continue;
		if (!(value > (double)budget->limit))
			return NAN;

		list_add(a->arena, &a->broken,
			 { kind, arena_copy(a->arena, name), budget->limit, (uint64_t)value, {} });
		return (double)budget->limit;
	}

	return NAN;
}

static Lead *add_excess(Leads *l, uint32_t id, double excess)
{
	double rise = metrics_candidate(l->metrics, id, MEASURE_TIME) -
		      metrics_baseline(l->metrics, id, MEASURE_TIME);
	Lead *lead = leads_add(l, id, MEASURE_TIME, fmax(rise, excess));

	lead->is_excess = lead->size == excess && !(rise >= excess / 2);
	lead->is_certain = true;
	return lead;
}

/* The phase that has grown most or, where none has, the longest. */
static uint32_t worst_phase(const Metrics *m)
{
	double most[2] = { 0, -1 };
	uint32_t ids[2] = {};

	for (uint32_t id = 0; id < m->owners.n; id++) {
		double time = metrics_candidate(m, id, MEASURE_TIME);
		double values[] = { time - metrics_baseline(m, id, MEASURE_TIME), time };

		for (size_t k = 0; k < 2 && metrics_owner(m, id)->key.kind == OWNER_PHASE; k++)
			if (values[k] > most[k]) {
				most[k] = values[k];
				ids[k] = id;
			}
	}

	return most[0] > 0 ? ids[0] : ids[1];
}

static void check_totals(Auditor *a)
{
	const Metrics *m = a->leads->metrics;
	size_t n = sizes_candidates(m->sizes);
	double values[MAX_BOOTS], length = median(m->lengths + m->sizes.baseline, n);
	double limit = check(a, BUDGET_PHASE, "boot", length);

	if (!isnan(limit))
		add_excess(a->leads, worst_phase(m), length - limit);

	FOR_EACH(event, metrics_latest(m)->events) {
		for (size_t i = 0; i < n; i++)
			values[i] = metrics_count(m, m->sizes.baseline + i, event->name,
						  PHASE_RANGE_ALL);
		(void)check(a, BUDGET_COUNT, event->name, median(values, n));
	}
}

BrokenBudgets budgets_check(Leads *l, const Settings *settings, Arena *arena)
{
	static const BudgetKind kinds[] = {
		[OWNER_INITCALL] = BUDGET_INITCALL,
		[OWNER_MODULE] = BUDGET_MODULE,
		[OWNER_UNIT] = BUDGET_UNIT,
		[OWNER_PHASE] = BUDGET_PHASE,
	};
	Auditor a = { l, settings, arena, {} };
	const Metrics *m = l->metrics;

	if (settings->n_budgets == 0)
		return a.broken;

	for (uint32_t id = 0; id < m->owners.n; id++) {
		OwnerKind kind = metrics_owner(m, id)->key.kind;
		double time = metrics_candidate(m, id, MEASURE_TIME);
		double limit = kind == OWNER_CAUSE ?
				       NAN :
				       check(&a, kinds[kind], metrics_name(m, id), time);

		if (!isnan(limit))
			add_excess(l, id, time - limit)->budget = limit;
	}

	check_totals(&a);
	return a.broken;
}

/* Of what was still starting, that which began first; or else the last phase. */
static uint32_t longest_unfinished(const Metrics *m, const Boot *boot, Phase last)
{
	const char *name = phase_name(last);
	OwnerKind kind = OWNER_PHASE;
	uint32_t found = 0;

	FOR_EACH(unit, boot->units)
		if (known(unit->times.start) && !known(unit->times.duration) &&
		    unit->phase == last) {
			kind = OWNER_UNIT;
			name = unit->name;
			break;
		}

	for (uint32_t id = 0; id < m->owners.n; id++)
		if (metrics_owner(m, id)->key.kind == kind && metrics_owner(m, id)->phase == last &&
		    streq(metrics_name(m, id), name))
			found = id;

	return found;
}

bool deadline_check(Leads *l)
{
	const Metrics *m = l->metrics;
	bool any = false;

	for (size_t i = m->sizes.baseline; i < m->sizes.boots; i++) {
		const Boot *boot = m->boots[i];
		double stuck;
		uint32_t id;
		Lead *lead;

		any |= boot->end == END_DEADLINE;
		if (boot->end != END_DEADLINE || boot->phases.n == 0)
			continue;

		id = longest_unfinished(m, boot, boot->phases.items[boot->phases.n - 1].phase);
		stuck = metrics_series(m, id, MEASURE_TIME)[i];
		lead = leads_add(l, id, MEASURE_TIME,
				 stuck - fmax(metrics_baseline(m, id, MEASURE_TIME), 0));
		lead->unfinished = lead->is_certain = true;
		lead->stuck = stuck;
	}

	return any;
}
