/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/leads.h"

#include <math.h>

#include "base/log.h"
#include "model/profile.h"
#include "analysis/growth.h"

/* So many findings get a stack, which is more than anyone reads. */
#define MAX_EXPLAINED 32

/* A path is followed for as long as it keeps this much of the growth. */
#define MIN_BRANCH 0.05
/* A stack is shown if the growth that it is part of is this much of the finding. */
#define MIN_EXPLAINED 0.2

static Activity activity_of(const Leads *l, const Lead *lead)
{
	const Metrics *m = l->metrics;
	double size = lead->size, running = lead_rise(l, lead, MEASURE_RUNNING);
	double waiting = lead_rise(l, lead, MEASURE_WAITING);

	if (lead_is_cause(l, lead))
		return ACTIVITY_BLOCKED;

	/* With no rise to explain, it is about what the owner did in all its time. */
	if (m->sizes.baseline == 0 || lead->is_excess) {
		size = metrics_candidate(m, lead->owner, MEASURE_TIME);
		running = metrics_candidate(m, lead->owner, MEASURE_RUNNING);
		waiting = metrics_candidate(m, lead->owner, MEASURE_WAITING);
	}

	if (isnan(running))
		return ACTIVITY_UNKNOWN;

	/* What runs more on a busy machine also waits more for its turn. */
	if (running >= size / 2 || (running >= size / 5 && running + waiting >= size / 2))
		return ACTIVITY_RAN;

	if (running + metrics_owner(m, lead->owner)->unseen >= size / 2)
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
		const double *self = g->self[id];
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
		double most = fmax(least, growth_rise(g, g->self[next]));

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

static void take_stack(Arena *arena, const Growth *g, uint32_t id, GrownStack *out)
{
	*out = (GrownStack){
		.event = g->filter.event,
		.change = (int64_t)growth_rise(g, growth_node(g, id)->total),
		.is_whole = g->n_boots[SIDE_BASELINE] == 0,
	};

	for (; growth_node(g, id)->key.parent != GROWTH_ROOT; id = growth_node(g, id)->key.parent) {
		list_add(arena, &out->frames, arena_copy(arena, growth_name(g, id)));
		out->is_cut = growth_node(g, id)->is_cut;
	}
	out->task = arena_copy(arena, growth_name(g, id));

	for (size_t i = 0, k = out->frames.n; i + 1 < k; i++, k--) {
		const char *inner = out->frames.items[i];

		out->frames.items[i] = out->frames.items[k - 1];
		out->frames.items[k - 1] = inner;
	}
}

static void find_stack(Arena *arena, const Growth *g, Lead *lead)
{
	static const char *const timers[] = { "do_nanosleep", "hrtimer_nanosleep", "msleep", NULL };
	bool ran = lead->activity == ACTIVITY_RAN;
	uint32_t id = ran ? heaviest_branch(g) : longest_new_sleep(g);

	if (id == GROWTH_ROOT || growth_rise(g, growth_node(g, ran ? GROWTH_ROOT : id)->total) <
					 (ran ? MIN_EXPLAINED : MIN_BRANCH) * lead->size / 2)
		return;

	lead->on_timer = !ran && has_frame(g, id, timers);
	take_stack(arena, g, id, &lead->stack);
}

/* Samples do not say which cause they are of, so one has the stack of its host. */
static Culprit host_of(const Metrics *m, const Lead *lead)
{
	Culprit culprit = metrics_culprit(m, lead->owner, lead->measure);

	return culprit_host(&culprit);
}

/* Each profile is read once for all of them. */
static int find_stacks(Arena *arena, const Metrics *m, Lead *const *leads, size_t n)
{
	Growth growths[MAX_EXPLAINED];
	int r = 0;

	for (size_t i = 0; i < n; i++) {
		Culprit host = host_of(m, leads[i]);
		GrowthFilter filter = growth_filter_of(host.kind, host.name, host.phase);

		filter.event = leads[i]->activity == ACTIVITY_RAN ? "cpu_clock" : OFF_CPU_EVENT;
		filter.candidates_only = leads[i]->is_excess;
		filter.drops_cuts = true;
		r = growth_init(&growths[i], filter) ?: r;
	}

	/* A retired boot has no stacks, and does not count. */
	for (Side side = 0; side < N_SIDES && r == 0; side++) {
		size_t first = side == SIDE_BASELINE ? 0 : m->sizes.baseline;
		size_t end = side == SIDE_BASELINE ? m->sizes.baseline : m->sizes.boots;

		/* One that is damaged has been named. The verdict does not depend on stacks. */
		while (end-- > first && r != -ENOMEM)
			r = growths_add(growths, n, side, m->boots[end]);
		r = r == -ENOMEM ? r : 0;
	}

	for (size_t i = 0; i < n; i++) {
		r = r ?: growth_finish(&growths[i]);
		if (r == 0)
			find_stack(arena, &growths[i], leads[i]);
		growth_clear(&growths[i]);
	}

	return r;
}

static int compare_sizes(const void *a, const void *b)
{
	return COMPARE(((const Lead *)b)->size, ((const Lead *)a)->size);
}

int leads_explain(Leads *l, bool with_stacks, Arena *arena)
{
	Lead *small[MAX_EXPLAINED];
	size_t n = 0;
	int r = 0;

	qsort(l->items, l->n, sizeof(*l->items), compare_sizes);

	for (size_t i = 0; i < l->n && r == 0; i++) {
		Lead *lead = &l->items[i];

		lead->activity = activity_of(l, lead);
		if (!with_stacks || i >= MAX_EXPLAINED ||
		    host_of(l->metrics, lead).kind == OWNER_CAUSE ||
		    (lead->activity != ACTIVITY_RAN && lead->activity != ACTIVITY_BLOCKED))
			continue;

		/* A phase's tree is as large as all the others in it, so only one is made at a time. */
		if (metrics_owner(l->metrics, lead->owner)->key.kind == OWNER_PHASE)
			r = find_stacks(arena, l->metrics, &lead, 1);
		else
			small[n++] = lead;
	}

	return r ?: find_stacks(arena, l->metrics, small, n);
}
