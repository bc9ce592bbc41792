/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a cause's removal would save. The boot is played again with the cause taking no time: each node
 * gains as much as the least of what it needed has gained. So the links that did not win count too.
 */
#include "path/path.h"

/* The gain of a node whose time nothing fixes. */
#define ADRIFT UINT32_MAX
/* Nodes and the like to play, over all causes. It takes about half a second. */
#define EFFORT 25000000
#define MIN_CAUSES 10
#define NO_CAUSE UINT32_MAX

/* A stretch for which the cause had a CPU. */
typedef struct Hogged {
	uint32_t start, end;
	uint32_t before; /* the time of those before it on that CPU */
} Hogged;

typedef struct Replay {
	const Graph *g;
	uint32_t cause;
	uint32_t *gains; /* by node, at its start */
	const Need *need, *last_need;
	Buffer *hogged; /* by CPU, in order */
} Replay;

static uint32_t add_gain(uint32_t gain, uint32_t more)
{
	return gain == ADRIFT ? ADRIFT : MIN((uint64_t)gain + more, ADRIFT - 1);
}

static uint32_t span(uint32_t from, uint32_t to)
{
	return to > from ? to - from : 0;
}

static ALWAYS_INLINE uint32_t gain_at(const Replay *r, Point point)
{
	const Node *node = &r->g->nodes[point.node];

	return node->cause == r->cause ?
		       add_gain(r->gains[point.node], span(node->slice.start, point.time)) :
		       r->gains[point.node];
}

/* What was needed by `time` lets that come so much earlier. */
static ALWAYS_INLINE uint32_t allowed_by(const Replay *r, Point point, uint32_t time)
{
	return add_gain(gain_at(r, point), span(point.time, time));
}

/* For how long the cause had had that CPU by then. */
static uint32_t hogged_by(const Buffer *cpu, uint32_t time)
{
	const Hogged *all = (const Hogged *)cpu->data;
	size_t high = cpu->size / sizeof(*all), low = high;

	/* Most waits are short, so the search begins at the end. */
	for (size_t step = 1; low > 0 && all[low - 1].start >= time; step *= 2) {
		high = low - 1;
		low -= MIN(step, low);
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (all[middle].start < time)
			low = middle + 1;
		else
			high = middle;
	}

	return low > 0 ? all[low - 1].before + MIN(all[low - 1].end, time) - all[low - 1].start : 0;
}

static uint32_t time_hogged(const Replay *r, const Slice *slice, uint32_t ready)
{
	const Buffer *cpu = &r->hogged[slice->cpu];

	return span(hogged_by(cpu, ready), hogged_by(cpu, slice->start));
}

/* A job or a task that waited for something from outside is taken to wait as long again. */
static ALWAYS_INLINE uint32_t gain_of_inputs(Replay *r, uint32_t n, const Inputs *in)
{
	const Node *node = &r->g->nodes[n];
	uint32_t gain = gain_at(r, in->main);
	const Mark *mark = gain == ADRIFT ? graph_mark_of(r->g, n) : NULL;

	if (mark && mark->kind == MARK_END && r->g->jobs.items[mark->job].begin.node)
		gain = gain_at(r, r->g->jobs.items[mark->job].begin);
	if (gain == ADRIFT && node->link == LINK_WOKEN && node->prev)
		gain = gain_at(r, graph_end_of(r->g, node->prev));

	for (; r->need < r->last_need && r->need->node <= n; r->need++)
		if (r->need->node == n && gain != ADRIFT)
			gain = MIN(gain, allowed_by(r, r->need->point, in->main.time));
	if (in->also.node && gain != ADRIFT)
		gain = MIN(gain, allowed_by(r, in->also, in->main.time));

	return gain;
}

static ALWAYS_INLINE uint32_t gain_of(Replay *r, uint32_t n)
{
	const Node *node = &r->g->nodes[n];
	Inputs in = graph_inputs(r->g, n);
	uint32_t gain, most;

	if (!in.main.node)
		return node->link == LINK_OUTSIDE ? ADRIFT : 0;

	gain = gain_of_inputs(r, n, &in);
	most = add_gain(gain, span(in.main.time, in.ready));

	/* What was in its way may be gone sooner, but is never taken to stay longer. */
	if (in.filler.node && gain_at(r, in.filler) != ADRIFT)
		gain = MIN(MAX(gain_at(r, in.filler), gain), most);
	if (in.has_slept && in.sleep_cause == r->cause)
		gain = most;
	if (in.ready == node->slice.start)
		return gain;

	return add_gain(gain, node->cause == r->cause ? span(in.ready, node->slice.start) :
							time_hogged(r, &node->slice, in.ready));
}

static int replay(Replay *r, uint32_t last)
{
	const Graph *g = r->g;

	r->need = g->needs.items;
	r->last_need = g->needs.n > 0 ? g->needs.items + g->needs.n : r->need;
	for (uint32_t cpu = 0; cpu < g->n_cpus; cpu++)
		r->hogged[cpu].size = 0;

	r->gains[0] = 0;
	for (uint32_t n = 1; n <= last; n++) {
		const Slice *slice = &g->nodes[n].slice;
		Buffer *cpu = &r->hogged[slice->cpu];

		r->gains[n] = gain_of(r, n);
		if (g->nodes[n].cause != r->cause || slice->length == 0)
			continue;

		buffer_put(cpu,
			   &(Hogged){ slice->start, slice_end(slice),
				      hogged_by(cpu, slice->start) },
			   sizeof(Hogged));
		if (cpu->error)
			return cpu->error;
	}

	return 0;
}

static bool holds_finish(const Graph *g, const Job *job)
{
	return job->end.node && job->end.node < g->finish.node && !job_is_device(job) &&
	       (job->begin.node || !job->is_optional);
}

/*
 * A job that came on request counts only if it would still have begun before the end. One that began
 * when all others had ended must have been waiting in the queue, so it always counts.
 */
static uint32_t gain_of_finish(const Replay *r)
{
	const Graph *g = r->g;
	uint32_t gain = ADRIFT, tail = 0, held_until = 0;
	Point last = {};

	FOR_EACH(job, g->jobs)
		if (holds_finish(g, job) && job->end.node > last.node)
			last = job->end;
	if (!last.node)
		return gain_at(r, g->finish);

	FOR_EACH(job, g->jobs) {
		if (!holds_finish(g, job) || job->is_optional)
			continue;

		gain = MIN(gain, allowed_by(r, job->end, last.time));
		held_until = MAX(held_until, job->end.time);
	}
	FOR_EACH(job, g->jobs) {
		if (!holds_finish(g, job) || !job->is_optional)
			continue;

		if (job->begin.time >= held_until || allowed_by(r, job->begin, last.time) >= gain)
			gain = MIN(gain, allowed_by(r, job->end, last.time));
		held_until = MAX(held_until, job->end.time);
	}

	if (gain_at(r, g->finish) != ADRIFT)
		tail = MIN(span(gain_at(r, last), gain_at(r, g->finish)),
			   span(last.time, g->finish.time));
	return gain == ADRIFT ? gain_at(r, g->finish) : add_gain(gain, tail);
}

static int gain_of_goal(const Path *p, Replay *r, uint32_t cause, uint32_t *out)
{
	int error;

	r->cause = cause;
	error = replay(r, p->goal.point.node);
	if (error == 0)
		*out = p->goal.is_finish && p->graph.finish.node ? gain_of_finish(r) :
								   gain_at(r, p->goal.point);
	return error;
}

int path_find_savings(Path *p, size_t n)
{
	const Graph *g = &p->graph;
	CLEANUP(freep) Buffer *hogged = calloc(g->n_cpus + 1, sizeof(*hogged));
	size_t effort = g->n_nodes + g->needs.n + g->jobs.n + g->n_cpus;
	Replay r = { g, .gains = g->scratch, .hogged = hogged };
	int error = hogged ? 0 : -ENOMEM;
	uint32_t without = 0;

	/* What was not seen could be the next chain. */
	if (!p->is_reached || !p->goal.point.node || g->boot->wait_span.until < p->end ||
	    (g->boot->waits.gaps.n > 0 && g->boot->waits.gaps.items->start < p->end))
		return error;

	/* If the last job is adrift, the replay gains even when nothing is removed. That is no saving. */
	error = error ?: gain_of_goal(p, &r, NO_CAUSE, &without);

	n = MIN(p->causes.n, MIN(n ?: SIZE_MAX, MAX(EFFORT / effort, MIN_CAUSES)));
	for (size_t i = 0; i < n && error == 0; i++) {
		Cause *cause = &p->causes.items[i];
		uint32_t gain;

		error = gain_of_goal(p, &r, cause->id, &gain);
		if (error == 0 && gain != ADRIFT)
			cause->saving = MIN((int64_t)span(without, gain) * 1000, p->end - p->start);
	}

	for (uint32_t cpu = 0; hogged && cpu < g->n_cpus; cpu++)
		buffer_clear(&hogged[cpu]);
	return error;
}

static void allow(uint32_t *slack, Point point, uint32_t time, uint32_t of_waiter)
{
	slack[point.node] = MIN(slack[point.node], add_gain(of_waiter, span(point.time, time)));
}

const uint32_t *path_find_slack(Path *p)
{
	const Graph *g = &p->graph;
	uint32_t *slack = g->scratch;
	size_t n_needs = g->needs.n;

	memset(slack, 0xff, g->n_nodes * sizeof(*slack));
	slack[p->goal.point.node] = 0;
	FOR_EACH(job, g->jobs)
		if (p->goal.is_finish && holds_finish(g, job))
			allow(slack, job->end, g->finish.time, 0);

	for (uint32_t n = p->goal.point.node; n > 0; n--) {
		Inputs in;

		if (slack[n] == NO_SLACK)
			continue;

		in = graph_inputs(g, n);
		allow(slack, in.main, in.main.time, slack[n]);
		allow(slack, in.also, in.main.time, slack[n]);
		for (; n_needs > 0 && g->needs.items[n_needs - 1].node >= n; n_needs--)
			if (g->needs.items[n_needs - 1].node == n)
				allow(slack, g->needs.items[n_needs - 1].point, in.main.time,
				      slack[n]);
	}

	return slack;
}
