/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Each event and scope has a tree of its own, cut to its heaviest nodes. One tree for the page to
 * filter would have lost the stacks of a small culprit in that cut.
 */
#include "base/log.h"
#include "report/parts.h"

/* Of each side; as many as the check reads, so that a finding's stack has the same size here. */
#define MAX_PROFILES 5

static const char *const events[] = { "cpu_clock", OFF_CPU_EVENT };

typedef struct View {
	GrowthFilter filter;
	Growth growth;
	json_object *json;
} View;

typedef struct Flames {
	View views[ELEMENTSOF(events) * (1 + N_BOOT_PHASES + MAX_CULPRITS)];
	size_t n;
	json_object *list;
	Pool names;
} Flames;

static void flames_clear(Flames *f)
{
	for (size_t i = 0; i < f->n; i++)
		growth_clear(&f->views[i].growth);
	pool_clear(&f->names);
}

/* One for each event. `value` says under `key` what the scope is, and is taken over. */
static int add_views(Flames *f, GrowthFilter filter, const char *key, json_object *value)
{
	CLEANUP(json_object_putp) json_object *scope = value;

	for (size_t i = 0; i < ELEMENTSOF(events); i++) {
		View *view = &f->views[f->n++];

		view->filter = filter;
		view->filter.event = events[i];
		view->json = json_append(f->list, json_object_new_object());
		json_set_string(view->json, "event", events[i]);
		json_share(view->json, key, scope);
		if (growth_init(&view->growth) < 0)
			return -ENOMEM;
	}

	return 0;
}

/* A phase that is to blame has its view already, and a count has no stacks. */
static int add_culprit_views(Flames *f, json_object *findings, size_t position)
{
	json_object *finding = json_at(findings, position);
	const char *kind = json_string(finding, "kind"), *name = json_string(finding, "culprit");
	GrowthFilter filter = { .phases = PHASE_RANGE_ALL };

	if (streq(kind, "initcall"))
		filter.initcall = name;
	else if (streq(kind, "module"))
		filter.module = name;
	else if (streq(kind, "unit") &&
		 phase_range_parse(json_string(finding, "phase"), &filter.phases) == 0)
		filter.unit = name;
	else
		return 0;

	return add_views(f, filter, "finding", json_object_new_uint64(position));
}

static int choose_views(Flames *f, const BootRecord *latest, json_object *findings)
{
	int r = add_views(f, (GrowthFilter){ .phases = PHASE_RANGE_ALL }, NULL, NULL);

	for (Phase phase = 0; phase < N_BOOT_PHASES && r == 0; phase++)
		if (boot_record_phase(latest, phase))
			r = add_views(f, (GrowthFilter){ .phases = { phase, phase } }, "phase",
				      json_object_new_string(phase_name(phase)));

	for (size_t i = 0; i < MIN(json_length(findings), MAX_CULPRITS) && r == 0; i++)
		r = add_culprit_views(f, findings, i);

	return r;
}

/* A profile takes tens of megabytes, so each is forgotten before the next is read. */
static int add_side(Flames *f, const Metrics *m, Side side, json_object *boots)
{
	size_t first = side == SIDE_BASELINE ? 0 : m->sizes.baseline;
	size_t end = side == SIDE_BASELINE ? m->sizes.baseline : m->sizes.boots;

	for (size_t i = end - MIN(end - first, MAX_PROFILES); i < end; i++) {
		if (boot_record_need(m->records[i], BOOT_RECORD_ALL) < 0) {
			report_add_gap(json_get(json_at(boots, i), "gaps"), true,
				       "Its stacks could not be read, and are in no flame graph.");
			continue;
		}

		for (View *view = f->views; view < f->views + f->n; view++)
			if (growth_add(&view->growth, side, m->records[i], &view->filter) < 0)
				return -ENOMEM;
		boot_record_forget(m->records[i], BOOT_RECORD_OWNERS);
	}

	return 0;
}

static int describe_view(Flames *f, View *view)
{
	Growth *g = &view->growth;
	json_object *boots = json_set(view->json, "boots", json_object_new_array());

	for (Side side = 0; side < N_SIDES; side++)
		json_append(boots, json_object_new_uint64(g->n_boots[side]));

	return report_add_flame_nodes(view->json, g, &f->names);
}

int report_add_flames(json_object *group, const Metrics *m, json_object *findings)
{
	json_object *flames = json_set(group, "flames", json_object_new_object());
	json_object *names = json_set(flames, "names", json_object_new_array());
	CLEANUP(flames_clear) Flames f = {};
	int r;

	f.list = json_set(flames, "views", json_object_new_array());
	pool_init(&f.names);

	r = choose_views(&f, m->records[m->sizes.boots - 1], findings);
	if (r == 0)
		r = add_side(&f, m, SIDE_CANDIDATE, json_get(group, "boots"));
	if (r == 0)
		r = add_side(&f, m, SIDE_BASELINE, json_get(group, "boots"));
	for (size_t i = 0; i < f.n && r == 0; i++)
		r = describe_view(&f, &f.views[i]);
	if (r < 0)
		return log_error(r, "Out of memory.");

	for (uint32_t id = 0; id < pool_size(&f.names); id++)
		json_append(names, json_object_new_string(pool_get(&f.names, id)));
	return 0;
}
