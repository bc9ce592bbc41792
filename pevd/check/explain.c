/* SPDX-License-Identifier: GPL-2.0 */
#include "check/findings.h"

#include <math.h>

#include "base/log.h"
#include "check/growth.h"

/* Of each side, the stacks of so many boots are read. */
#define MAX_PROFILES 5
/* So many findings get a stack, which is more than anyone reads. */
#define MAX_EXPLAINED 32

/* A path is followed for as long as it keeps this much of the growth. */
#define MIN_BRANCH 0.05
/* A stack is shown if the growth that it is part of is this much of the finding. */
#define MIN_EXPLAINED 0.2

static Activity activity_of(const Findings *f, const Finding *finding)
{
	const Metrics *m = f->metrics;
	double size = finding->size, running = finding_rise(f, finding, MEASURE_RUNNING);
	double waiting = finding_rise(f, finding, MEASURE_WAITING);

	/* With no rise to explain, it is about what the owner did in all its time. */
	if (m->sizes.baseline == 0 || finding->is_excess) {
		size = metrics_candidate(m, finding->owner, MEASURE_TIME);
		running = metrics_candidate(m, finding->owner, MEASURE_RUNNING);
		waiting = metrics_candidate(m, finding->owner, MEASURE_WAITING);
	}

	if (isnan(running))
		return ACTIVITY_UNKNOWN;

	/* What runs more on a busy machine also waits more for its turn. */
	if (running >= size / 2 || (running >= size / 5 && running + waiting >= size / 2))
		return ACTIVITY_RAN;

	if (running + metrics_owner(m, finding->owner)->unseen >= size / 2)
		return ACTIVITY_UNKNOWN;

	return waiting >= size / 2 ? ACTIVITY_WAITED_FOR_CPU : ACTIVITY_BLOCKED;
}

static bool has_frame(const Growth *g, uint32_t id, const char *const *names)
{
	for (; id != GROWTH_ROOT; id = growth_node(g, id)->key.parent)
		for (const char *const *name = names; *name; name++)
			if (growth_node(g, id)->kernel && streq(growth_name(g, id), *name))
				return true;

	return false;
}

/*
 * While one task of a unit sleeps, so does the shell that started it, and an idle daemon sleeps for
 * as long as the boot lasts. So a stack counts for less if it waits for a child, or was there before.
 */
static uint32_t longest_new_sleep(const Growth *g)
{
	static const char *const child_waits[] = { "do_wait", "kernel_wait4", "kernel_waitid",
						   NULL };
	uint32_t best = GROWTH_ROOT;
	double most = 0;

	for (uint32_t id = 1; id < g->nodes.n; id++) {
		const double *self = growth_node(g, id)->self;
		double rise = growth_rise(g, self), worth;

		if (rise <= 0)
			continue;

		worth = rise * rise / growth_mean(g, self, SIDE_CANDIDATE);
		if (has_frame(g, id, child_waits))
			worth /= 4;
		if (worth > most) {
			most = worth;
			best = id;
		}
	}

	return best;
}

/* Running is spread over many stacks, so this follows the branch that grew most from the root on. */
static uint32_t heaviest_branch(const Growth *g)
{
	double least = MIN_BRANCH * growth_rise(g, growth_node(g, GROWTH_ROOT)->total);
	uint32_t at, next = GROWTH_ROOT;

	do {
		double most = fmax(least, growth_rise(g, growth_node(g, next)->self));

		at = next;
		for (uint32_t id = at + 1; id < g->nodes.n; id++) {
			const GrowthNode *node = growth_node(g, id);

			if (node->key.parent == at && growth_rise(g, node->total) > most) {
				most = growth_rise(g, node->total);
				next = id;
			}
		}
	} while (next != at);

	return at;
}

static void append_frames(const Growth *g, uint32_t id, json_object *stack, json_object *frames)
{
	CLEANUP(buffer_clear) Buffer path = {};

	for (; growth_node(g, id)->key.parent != GROWTH_ROOT; id = growth_node(g, id)->key.parent)
		buffer_put(&path, &id, sizeof(id));

	json_set_string(stack, "task", growth_name(g, id));
	for (size_t n = path.size / sizeof(id); n-- > 0;)
		json_append(frames,
			    json_object_new_string(growth_name(g, ((uint32_t *)path.data)[n])));
}

static int add_side(Growth *g, Side side, BootRecord *const *records, size_t n,
		    const GrowthFilter *filter)
{
	/* A retired boot has no stacks, and does not count. */
	for (size_t i = n; i-- > 0 && g->n_boots[side] < MAX_PROFILES;) {
		int r = boot_record_need(records[i], BOOT_RECORD_ALL);

		/* It has been named. The verdict does not depend on stacks, so it stands. */
		if (r == -ENOMEM)
			return r;
		if (r == 0 && growth_add(g, side, records[i], filter) < 0)
			return log_error(-ENOMEM, "Out of memory.");
	}

	return 0;
}

static GrowthFilter filter_of(const Metrics *m, const Finding *finding)
{
	const Owner *owner = metrics_owner(m, finding->owner);
	const char *name = metrics_name(m, finding->owner);
	OwnerKind kind = owner->key.kind;

	return (GrowthFilter){
		.event = finding->activity == ACTIVITY_RAN ? "cpu_clock" : OFF_CPU_EVENT,
		.unit = kind == OWNER_UNIT ? name : NULL,
		.initcall = kind == OWNER_INITCALL ? name : NULL,
		.module = kind == OWNER_MODULE ? name : NULL,
		.phases = kind >= OWNER_UNIT ? (PhaseRange){ owner->phase, owner->phase } :
					       PHASE_RANGE_ALL,
	};
}

static int find_stack(const Metrics *m, Finding *finding)
{
	static const char *const timers[] = { "do_nanosleep", "hrtimer_nanosleep", "msleep", NULL };
	GrowthFilter filter = filter_of(m, finding);
	bool ran = finding->activity == ACTIVITY_RAN;
	CLEANUP(growth_clear) Growth g = {};
	uint32_t id;
	int r = growth_init(&g) < 0 ? log_error(-ENOMEM, "Out of memory.") : 0;

	if (r == 0 && !finding->is_excess)
		r = add_side(&g, SIDE_BASELINE, m->records, m->sizes.baseline, &filter);
	if (r == 0)
		r = add_side(&g, SIDE_CANDIDATE, m->records + m->sizes.baseline,
			     sizes_candidates(m->sizes), &filter);
	if (r < 0)
		return r;

	id = ran ? heaviest_branch(&g) : longest_new_sleep(&g);
	if (id == GROWTH_ROOT || growth_rise(&g, growth_node(&g, ran ? GROWTH_ROOT : id)->total) <
					 (ran ? MIN_EXPLAINED : MIN_BRANCH) * finding->size / 2)
		return 0;

	finding->on_timer = !ran && has_frame(&g, id, timers);
	finding->stack = json_object_new_object();
	json_set_string(finding->stack, "event", filter.event);
	json_set_signed(finding->stack, "change_ns",
			(int64_t)growth_rise(&g, growth_node(&g, id)->total));
	if (g.n_boots[SIDE_BASELINE] == 0)
		json_set(finding->stack, "whole", json_object_new_boolean(true));
	append_frames(&g, id, finding->stack,
		      json_set(finding->stack, "frames", json_object_new_array()));
	return 0;
}

static int compare_sizes(const void *a, const void *b)
{
	return COMPARE(((const Finding *)b)->size, ((const Finding *)a)->size);
}

int findings_explain(Findings *f)
{
	int r = 0;

	qsort(f->items, f->n, sizeof(*f->items), compare_sizes);

	for (size_t i = 0; i < f->n && r == 0; i++) {
		Finding *finding = &f->items[i];

		finding->activity = activity_of(f, finding);
		if (i < MAX_EXPLAINED &&
		    (finding->activity == ACTIVITY_RAN || finding->activity == ACTIVITY_BLOCKED))
			r = find_stack(f->metrics, finding);
	}

	return r;
}
