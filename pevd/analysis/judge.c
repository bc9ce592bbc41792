/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/judge.h"

#include <math.h>

#include "base/log.h"

/* A count has changed if it has by so much, and beyond all of the baseline. */
#define MIN_COUNT_CHANGE 0.2
#define MIN_COUNT_DIFFERENCE 10

static void add_count_change(const Metrics *m, const char *event, Arena *arena, Changes *changes)
{
	size_t n = m->sizes.baseline;
	double counts[MAX_BOOTS] = {}, before, after;

	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		counts[boot] = metrics_count(m, boot, event, PHASE_RANGE_ALL);

	before = median(counts, n);
	after = median(counts + n, sizes_candidates(m->sizes));
	if (!(fabs(after - before) >= fmax(MIN_COUNT_DIFFERENCE, MIN_COUNT_CHANGE * before)))
		return;
	for (size_t boot = 0; boot < n; boot++)
		if (after > before ? counts[boot] >= after : counts[boot] <= after)
			return;

	list_add(arena, changes,
		 { .what = "count",
		   .text = arena_printf(arena, "%s: %.0f -> %.0f", event, before, after),
		   .name = arena_copy(arena, event),
		   .before = scalar_of_number(arena, (int64_t)before),
		   .after = scalar_of_number(arena, (int64_t)after) });
}

static void describe_boots(const Metrics *m, Arena *arena, Verdict *v)
{
	size_t n = m->sizes.baseline;

	for (size_t i = 0; i < m->sizes.boots; i++) {
		list_add(arena, i < n ? &v->baseline : &v->candidates,
			 arena_copy(arena, m->boots[i]->id));
		unwatched_add_boot(arena, &v->gaps, m->boots[i], i >= n);
	}

	if (n > 0)
		v->changes = changes_between(arena, m->boots[n - 1], metrics_latest(m));
	FOR_EACH(event, metrics_latest(m)->events)
		if (n >= MIN_BASELINE && streq(event->unit ?: "", "hits"))
			add_count_change(m, event->name, arena, &v->changes);
}

static int detect(Leads *l, const Comparison *c, Grounds *grounds)
{
	Sizes sizes = l->metrics->sizes;
	int r = 0;

	if (!c->may_compare ||
	    sizes.baseline < (sizes.n_needed > 0 ? MIN_RUN_BASELINE : MIN_BASELINE))
		return 0;

	if (c->may_test && least_p_value(sizes) <= SIGNIFICANCE)
		r = detect_rises(l);
	r = r ?: detect_proven(l, c->metrics, c->proofs);

	/* Something else that is slow in a few boots can keep a real rise from standing out. */
	grounds->is_slower = l->n > 0;
	if (r == 0 && !grounds->is_slower)
		r = detect_suspects(l);

	grounds->has_suspects = l->n > 0 && !grounds->is_slower;
	return r;
}

int judge(const Comparison *c, const Settings *settings, Arena *arena, Verdict *out)
{
	CLEANUP(leads_clear) Leads leads = {};
	Verdict v = { .grounds = c->grounds };
	int r;

	if (leads_init(&leads, c->metrics) < 0 || detect(&leads, c, &v.grounds) < 0)
		return log_oom();

	v.grounds.is_unfinished = !v.grounds.budgets_only && deadline_check(&leads);
	v.budgets = budgets_check(&leads, settings, arena);
	v.grounds.is_over_budget = v.budgets.n > 0;
	verdict_decide(&v);

	r = leads_explain(&leads, c->with_stacks, arena);
	if (r < 0)
		return r;
	if (leads_link(&leads) < 0)
		return log_oom();

	v.findings = leads_describe(&leads, arena);
	verdict_add_counts(arena, &v);
	describe_boots(c->metrics, arena, &v);

	*out = v;
	return arena->error ? log_oom() : 0;
}
