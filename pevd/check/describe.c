/* SPDX-License-Identifier: GPL-2.0 */
#include "check/findings.h"

#include <math.h>

static void set_time(json_object *to, const char *key, double ns)
{
	json_set(to, key, isfinite(ns) ? json_object_new_int64((int64_t)ns) : NULL);
}

static json_object *summarize(const Findings *f, const Finding *finding)
{
	const Owner *owner = metrics_owner(f->metrics, finding->owner);
	json_object *item = json_object_new_object();
	char metric[32];

	snprintf(metric, sizeof(metric), "%s_%s", owner_kind_name(owner->key.kind),
		 finding->measure == MEASURE_TIME ? "time" : "cpu_time");
	json_set_string(item, "metric", metric);
	json_set_string(item, "culprit", metrics_name(f->metrics, finding->owner));
	json_set_string(item, "kind", owner_kind_name(owner->key.kind));
	json_set_string(item, "phase", phase_name(owner->phase));
	set_time(item, "change_ns",
		 finding->is_excess && f->metrics->sizes.baseline > 0 ?
			 finding_rise(f, finding, finding->measure) :
			 finding->size);
	return item;
}

static void add_activity(const Findings *f, const Finding *finding, json_object *to)
{
	if (finding->activity == ACTIVITY_UNKNOWN)
		json_set(to, "activity", NULL);
	else
		json_set_string(to, "activity",
				finding->activity == ACTIVITY_RAN ? "ran" : "waited");

	if (finding->activity >= ACTIVITY_WAITED_FOR_CPU)
		json_set_string(to, "waited_for",
				finding->activity == ACTIVITY_BLOCKED ? "wakeup" : "cpu");

	set_time(to, "running_change_ns", finding_rise(f, finding, MEASURE_RUNNING));
	set_time(to, "waiting_change_ns", finding_rise(f, finding, MEASURE_WAITING));
}

/* For a phase that is to blame as a whole: what in it has grown most or, with no baseline, is longest. */
static void add_largest(const Metrics *m, Phase phase, json_object *to)
{
	double most = 0;

	for (uint32_t id = 0; id < m->owners.n; id++) {
		const Owner *owner = metrics_owner(m, id);
		double size = metrics_candidate(m, id, MEASURE_TIME) -
			      fmax(metrics_baseline(m, id, MEASURE_TIME), 0);

		if (owner->key.kind != OWNER_PHASE && owner->phase == phase && size > most) {
			json_set_string(to, "largest", metrics_name(m, id));
			most = size;
		}
	}
}

static json_object *describe(const Findings *f, const Finding *finding)
{
	const Metrics *m = f->metrics;
	const Owner *owner = metrics_owner(m, finding->owner);
	json_object *item = summarize(f, finding), *effects = json_object_new_array();

	set_time(item, "baseline_ns", metrics_baseline(m, finding->owner, finding->measure));
	set_time(item, "candidate_ns",
		 finding->unfinished ? finding->stuck :
				       metrics_candidate(m, finding->owner, finding->measure));
	json_set(item, "new",
		 json_object_new_boolean(m->sizes.baseline > 0 && !owner->in_baseline));
	json_set(item, "unfinished", json_object_new_boolean(finding->unfinished));
	json_set(item, "p_value",
		 isnan(finding->p_value) ? NULL : json_object_new_double(finding->p_value));
	set_time(item, "budget_ns", finding->budget);
	add_activity(f, finding, item);
	json_set(item, "stack", json_object_get(finding->stack));

	if (finding->is_general) {
		json_set_string(item, "culprit", "everything");
		json_set(item, "pace", json_object_new_double(findings_pace(f, owner->phase)));
	} else if (owner->key.kind == OWNER_PHASE) {
		add_largest(m, owner->phase, item);
	}

	for (const Finding *effect = f->items; effect < f->items + f->n; effect++)
		if (effect->cause == finding)
			json_append(effects, summarize(f, effect));
	json_set(item, "effects", effects);

	return item;
}

json_object *findings_describe(const Findings *f)
{
	json_object *list = json_object_new_array();

	for (const Finding *finding = f->items; finding < f->items + f->n; finding++)
		if (!finding->cause)
			json_append(list, describe(f, finding));

	return list;
}
