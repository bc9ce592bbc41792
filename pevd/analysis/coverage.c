/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/coverage.h"

#include "history/steps.h"

/* Less than this is no gap, but only the clocks being read at different moments. */
#define LEAST_NS ((int64_t)NSEC_PER_SEC)

static int64_t place(const Coverage *c, const HistoryStretch *s, int64_t uptime)
{
	return c->is_by_uptime ? uptime : uptime + s->offset;
}

int64_t coverage_wall(const Coverage *c, int64_t time, bool is_end)
{
	const HistoryStretch *found = list_first(c->answer->stretches);

	if (!c->is_by_uptime || !known(time))
		return time;

	FOR_EACH(s, c->answer->stretches)
		if (s->start < time || (s->start == time && !is_end))
			found = s;

	return found && known(found->offset) ? time + found->offset : UNKNOWN;
}

static int compare_marks(const void *left, const void *right)
{
	const Landmark *a = left, *b = right;

	return COMPARE(a->at, b->at) ?: COMPARE(a->uptime, b->uptime);
}

/* Where the span has it; UNKNOWN if it does not. A span may also lie within what the clock skipped. */
static int64_t place_step(const Coverage *c, const Window *w, const HistoryStep *step)
{
	int64_t from = known(c->from) ? MIN(c->from, w->span.from) : w->span.from;
	int64_t to = MAX(c->to, w->span.to);

	if (c->is_by_uptime)
		return streq(step->boot_id, w->span.boot_id) && step->uptime >= from &&
				       step->uptime < to ?
			       step->uptime :
			       UNKNOWN;

	if (step->wall_before >= from && step->wall_before < to)
		return step->wall_before;
	if (step->wall_after > from && step->wall_after < to)
		return step->wall_after;

	return step->wall_before < from && step->wall_after >= to ? from : UNKNOWN;
}

static void find_marks(Coverage *c, const Window *w)
{
	HistorySteps steps = history_steps(w->history, &c->arena);

	FOR_EACH(s, c->answer->stretches) {
		const HistoryBoot *boot = history_boot(w->history, s->boot_id);

		if (boot && s->start <= boot->start)
			list_add(&c->arena, &c->marks,
				 { LANDMARK_BOOT, place(c, s, s->start), s->start, s->boot_id,
				   UNKNOWN, UNKNOWN });
	}

	FOR_EACH(step, steps)
		if (known(place_step(c, w, step)))
			list_add(&c->arena, &c->marks,
				 { LANDMARK_CLOCK_STEP, place_step(c, w, step), step->uptime,
				   step->boot_id, step->wall_before, step->wall_after });

	list_sort(c->marks, compare_marks);
}

/* A slice that has a step in it is dated by one of its clocks, which can move a gap by its length. */
static GapKind kind_of_gap(const Coverage *c, int64_t from, int64_t to)
{
	GapKind kind = GAP_UNKNOWN;

	FOR_EACH(mark, c->marks) {
		if (mark->kind == LANDMARK_BOOT && mark->at == to && from >= c->from)
			return GAP_REBOOT;
		if (mark->kind == LANDMARK_CLOCK_STEP && !c->is_by_uptime &&
		    mark->wall_after > mark->wall_before && from >= mark->wall_before - c->grain &&
		    to <= mark->wall_after + c->grain)
			kind = GAP_CLOCK_STEP;
	}

	return kind;
}

static void add_gap(Coverage *c, int64_t from, int64_t to, bool is_suspend)
{
	from = MAX(from, c->since);
	to = MIN(to, c->until);
	if (to - from < LEAST_NS)
		return;

	list_add(&c->arena, &c->gaps,
		 { is_suspend ? GAP_SUSPEND : kind_of_gap(c, from, to), from, to });
	c->missing += to - from;
}

static void find_gaps(Coverage *c)
{
	int64_t reached = c->since, data_reached = INT64_MIN;

	FOR_EACH(s, c->answer->stretches) {
		int64_t from = place(c, s, s->start), to = place(c, s, s->end);

		add_gap(c, reached, from, false);
		if (s->is_suspended) {
			add_gap(c, MAX(from, reached), to, true);
		} else {
			if (data_reached >= from + LEAST_NS)
				c->repeated += MIN(data_reached, to) - from;
			data_reached = MAX(data_reached, to);
		}
		reached = MAX(reached, to);
	}

	add_gap(c, reached, c->until, false);
}

static void add_boot(Coverage *c, const char *boot_id)
{
	for (size_t i = c->boots.n; i-- > 0;)
		if (streq(c->boots.items[i], boot_id))
			return;

	list_add(&c->arena, &c->boots, boot_id);
}

int coverage_init(Coverage *c, const Window *w, const HistoryAnswer *answer)
{
	*c = (Coverage){
		.answer = answer,
		.is_by_uptime = w->span.boot_id,
		.from = UNKNOWN,
		.to = UNKNOWN,
		.covered = answer->covered,
	};

	FOR_EACH(s, answer->stretches) {
		if (s->is_suspended)
			continue;

		c->from = known(c->from) ? c->from : place(c, s, s->start);
		c->to = MAX(c->to, place(c, s, s->end));
		c->grain = MAX(c->grain, s->grain);
		add_boot(c, s->boot_id);
	}

	c->since = w->span.from == INT64_MIN ? c->from : MAX(w->span.from, 0);
	c->until = MIN(w->span.to, w->horizon);
	if (c->until <= c->since || c->covered == 0)
		c->until = w->span.to == INT64_MAX ? UNKNOWN : w->span.to;

	find_marks(c, w);
	if (known(c->since) && known(c->until))
		find_gaps(c);
	return c->arena.error;
}

void coverage_clear(Coverage *c)
{
	arena_clear(&c->arena);
}
