/* SPDX-License-Identifier: GPL-2.0 */
#include "check/findings.h"

#include <math.h>

/* Returns the limit if the value is over it, and otherwise NAN. */
static double check(const Settings *settings, BudgetKind kind, const char *name, double value,
		    json_object *broken)
{
	for (size_t i = settings->n_budgets; i-- > 0;) {
		const Budget *budget = &settings->budgets[i];
		json_object *item;

		if (budget->kind != kind || !budget_matches(budget, name))
			continue;
		if (!(value > (double)budget->limit))
			return NAN;

		item = json_append(broken, json_object_new_object());
		json_set_string(item, "kind", budget_kind_name(kind));
		json_set_string(item, "name", name);
		json_set_number(item, "limit", budget->limit);
		json_set_number(item, "value", (uint64_t)value);
		return (double)budget->limit;
	}

	return NAN;
}

static Finding *add_excess(Findings *f, uint32_t id, double excess)
{
	double rise = metrics_candidate(f->metrics, id, MEASURE_TIME) -
		      metrics_baseline(f->metrics, id, MEASURE_TIME);
	Finding *finding = findings_add(f, id, MEASURE_TIME, fmax(rise, excess));

	finding->is_excess = finding->size == excess && !(rise >= excess / 2);
	return finding;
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

static void check_totals(Findings *f, const Settings *settings, json_object *broken)
{
	const Metrics *m = f->metrics;
	BootRecord *const *candidates = m->records + m->sizes.baseline;
	size_t n = sizes_candidates(m->sizes);
	double values[MAX_BOOTS], limit, length = median(m->lengths + m->sizes.baseline, n);

	limit = check(settings, BUDGET_PHASE, "boot", length, broken);
	if (!isnan(limit))
		add_excess(f, worst_phase(m), length - limit);

	json_object_object_foreach(json_get(candidates[n - 1]->json, "events"), name, unused) {
		(void)unused;
		for (size_t i = 0; i < n; i++)
			values[i] = metrics_count(m, m->sizes.baseline + i, name, PHASE_RANGE_ALL);
		(void)check(settings, BUDGET_COUNT, name, median(values, n), broken);
	}
}

void budgets_check(Findings *f, const Settings *settings, json_object *broken)
{
	static const BudgetKind kinds[] = {
		[OWNER_INITCALL] = BUDGET_INITCALL,
		[OWNER_MODULE] = BUDGET_MODULE,
		[OWNER_UNIT] = BUDGET_UNIT,
		[OWNER_PHASE] = BUDGET_PHASE,
	};
	const Metrics *m = f->metrics;

	if (settings->n_budgets == 0)
		return;

	for (uint32_t id = 0; id < m->owners.n; id++) {
		double time = metrics_candidate(m, id, MEASURE_TIME);
		double limit = check(settings, kinds[metrics_owner(m, id)->key.kind],
				     metrics_name(m, id), time, broken);

		if (!isnan(limit))
			add_excess(f, id, time - limit)->budget = limit;
	}

	check_totals(f, settings, broken);
}

/* Of what was still starting, that which began first; or else the last phase. */
static uint32_t longest_unfinished(const Metrics *m, size_t boot)
{
	json_object *phases = json_get(m->records[boot]->json, "phases");
	json_object *last = json_at(phases, json_length(phases) - 1);
	json_object *units = json_get(m->records[boot]->json, "units");
	const char *name = json_string(last, "name");
	OwnerKind kind = OWNER_PHASE;
	uint32_t found = 0;

	for (size_t i = 0; i < json_length(units) && kind == OWNER_PHASE; i++) {
		json_object *unit = json_at(units, i);

		if (json_get(unit, "start_ns") && !json_get(unit, "duration_ns") &&
		    streq(json_string(unit, "phase"), name)) {
			kind = OWNER_UNIT;
			name = json_string(unit, "name");
		}
	}

	for (uint32_t id = 0; id < m->owners.n; id++)
		if (metrics_owner(m, id)->key.kind == kind && streq(metrics_name(m, id), name) &&
		    streq(phase_name(metrics_owner(m, id)->phase), json_string(last, "name")))
			found = id;

	return found;
}

bool deadline_check(Findings *f)
{
	const Metrics *m = f->metrics;
	bool any = false;

	for (size_t boot = m->sizes.baseline; boot < m->sizes.boots; boot++) {
		json_object *record = m->records[boot]->json;
		Finding *finding;
		double stuck;
		uint32_t id;

		if (!streq(json_string(record, "end"), "deadline"))
			continue;

		any = true;
		if (json_length(json_get(record, "phases")) == 0)
			continue;

		id = longest_unfinished(m, boot);
		stuck = metrics_series(m, id, MEASURE_TIME)[boot];
		finding = findings_add(f, id, MEASURE_TIME,
				       stuck - fmax(metrics_baseline(m, id, MEASURE_TIME), 0));
		finding->unfinished = true;
		finding->stuck = stuck;
	}

	return any;
}
