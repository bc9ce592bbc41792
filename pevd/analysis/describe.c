/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/leads.h"

#include <math.h>

static int64_t time_of(double ns)
{
	return isfinite(ns) ? (int64_t)ns : UNKNOWN;
}

static Culprit culprit_of(const Leads *l, const Lead *lead, Arena *arena)
{
	const Metrics *m = l->metrics;
	const Owner *owner = metrics_owner(m, lead->owner);
	Culprit culprit = metrics_culprit(m, lead->owner, lead->measure);

	culprit.change = time_of(lead->is_excess && m->sizes.baseline > 0 ?
					 lead_rise(l, lead, lead->measure) :
					 lead->size);
	if (culprit.kind == OWNER_CAUSE)
		culprit.text = m->boots[owner->boot]->causes.items[owner->row].text;

	return culprit_copy(arena, culprit);
}

/* For a phase that is to blame as a whole: what in it has grown most or, with no baseline, is longest. */
static const char *largest_in(const Metrics *m, Phase phase)
{
	const char *largest = NULL;
	double most = 0;

	for (uint32_t id = 0; id < m->owners.n; id++) {
		const Owner *owner = metrics_owner(m, id);
		double size;

		if (owner->key.kind > OWNER_UNIT || owner->phase != phase)
			continue;

		size = metrics_candidate(m, id, MEASURE_TIME) -
		       fmax(metrics_baseline(m, id, MEASURE_TIME), 0);
		if (size > most) {
			largest = metrics_name(m, id);
			most = size;
		}
	}

	return largest;
}

static Finding describe(const Leads *l, const Lead *lead, Arena *arena)
{
	const Metrics *m = l->metrics;
	const Owner *owner = metrics_owner(m, lead->owner);
	Finding finding = {
		.culprit = culprit_of(l, lead, arena),
		.baseline = time_of(metrics_baseline(m, lead->owner, lead->measure)),
		.candidate = time_of(lead->unfinished ?
					     lead->stuck :
					     metrics_candidate(m, lead->owner, lead->measure)),
		.budget = time_of(lead->budget),
		.is_new = m->sizes.baseline > 0 && !owner->in_baseline,
		.unfinished = lead->unfinished,
		.is_certain = lead->is_certain,
		.p_value = lead->p_value,
		.activity = lead->activity,
		.running_change = time_of(lead_rise(l, lead, MEASURE_RUNNING)),
		.waiting_change = time_of(lead_rise(l, lead, MEASURE_WAITING)),
		.stack = lead->stack,
		.pace = lead->is_general ? leads_pace(l, owner->phase) : NAN,
	};

	if (!lead->is_general && owner->key.kind == OWNER_PHASE)
		finding.largest = arena_copy(arena, largest_in(m, owner->phase));

	for (const Lead *effect = l->items; effect < l->items + l->n; effect++)
		if (effect->origin == lead) {
			list_add(arena, &finding.effects, culprit_of(l, effect, arena));
			finding.is_certain |= effect->is_certain;
		}

	return finding;
}

Findings leads_describe(const Leads *l, Arena *arena)
{
	Findings findings = {};

	for (const Lead *lead = l->items; lead < l->items + l->n; lead++)
		if (!lead->origin)
			list_add(arena, &findings, describe(l, lead, arena));

	return findings;
}
