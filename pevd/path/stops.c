/* SPDX-License-Identifier: GPL-2.0 */
#include "path/stops.h"

/* Each saving takes one pass over the graph. */
#define MAX_SAVINGS 64

void stop_path_clear(StopPath *p)
{
	arena_clear(&p->graph.arena);
}

static bool is_ours(const StopJob *job)
{
	return streq(job->name, JOB_FINAL) || streq(job->name, JOB_RELEASE) ||
	       streq(job->name, JOB_SOFT_REBOOT);
}

/* The job that the watching ended with, or else the one that has been running longest. */
static bool is_better_goal(const StopJob *job, const StopJob *other)
{
	int order = COMPARE(!known(job->end), !known(other->end));

	order = order ?: COMPARE(is_ours(job), is_ours(other));
	return (order ?: COMPARE(job->end, other->end) ?: COMPARE(other->start, job->start)) > 0;
}

static void find_goal(StopPath *p)
{
	StopGraph *g = &p->graph;
	const StopJob *jobs = g->boot->stops.jobs.items;

	for (size_t i = 0; i < g->boot->stops.jobs.n; i++) {
		if (g->last[i] < 0)
			continue;

		if (!known(jobs[i].end) && !is_ours(&jobs[i]))
			list_add(&g->arena, &p->pending, &jobs[i]);
		if (!jobs[i].manager && (!p->goal || is_better_goal(&jobs[i], p->goal->job)))
			p->goal = &g->nodes.items[g->last[i]];
	}
}

/* Of two that ended together, as the jobs of a manager that hangs do, the one that took longer. */
static const StopNode *last_awaited(const StopGraph *g, const StopNode *node)
{
	const StopNode *last = NULL;

	FOR_EACH(position, node->awaited) {
		const StopNode *other = &g->nodes.items[*position];

		if (!last || (COMPARE(other->end, last->end) ?:
				      COMPARE(last->job->start, other->job->start)) > 0)
			last = other;
	}

	return last;
}

static void add_step(StopPath *p, int64_t start, int64_t end, const StopNode *node, bool is_known)
{
	if (end > start)
		list_add(&p->graph.arena, &p->steps,
			 { start, end - start, node, is_known ? 0 : -1 });
}

static int compare_steps(const void *left, const void *right)
{
	return COMPARE(((const StopStep *)left)->start, ((const StopStep *)right)->start);
}

static void walk(StopPath *p)
{
	const BootShutdown *whole = &p->graph.boot->shutdown;
	int64_t time = whole->end;

	for (const StopNode *node = p->goal; node; node = last_awaited(&p->graph, node)) {
		add_step(p, node->end, time, NULL, node != p->goal);
		add_step(p, node->start, node->end, node, true);
		time = node->start;
	}

	add_step(p, whole->start, time, NULL, false);
	list_sort(p->steps, compare_steps);
}

static int compare_causes(const void *left, const void *right)
{
	const StopCause *a = left, *b = right;

	return COMPARE(b->time, a->time) ?: COMPARE((uintptr_t)a->node, (uintptr_t)b->node);
}

static void find_causes(StopPath *p)
{
	Arena *arena = &p->graph.arena;
	StopCause between = { NULL, 0, UNKNOWN };

	FOR_EACH(step, p->steps)
		if (step->position < 0)
			p->unexplained += step->duration;
		else if (!step->node)
			between.time += step->duration;
		else
			list_add(arena, &p->causes, { step->node, step->duration, UNKNOWN });
	if (between.time > 0)
		list_add(arena, &p->causes, between);

	list_sort(p->causes, compare_causes);
	FOR_EACH(step, p->steps) {
		StopCause own = step->node ? (StopCause){ step->node, step->duration, 0 } : between;
		const StopCause *cause = step->position < 0 || arena->error ?
						 NULL :
						 bsearch(&own, p->causes.items, p->causes.n,
							 sizeof(own), compare_causes);

		step->position = cause ? (int32_t)(cause - p->causes.items) : -1;
	}
}

/* Plays the shutdown again. Each node follows what it awaited as closely as it did. */
static int64_t find_saving(const StopPath *p, const StopCause *cause, int64_t *ends)
{
	const StopNode *nodes = p->graph.nodes.items;

	FOR_EACH(position, p->graph.order) {
		const StopNode *node = &nodes[*position];
		int64_t ready = node->awaited.n > 0 ? 0 : node->start, was_ready = ready;

		FOR_EACH(awaited, node->awaited) {
			ready = MAX(ready, ends[*awaited]);
			was_ready = MAX(was_ready, nodes[*awaited].end);
		}

		ends[*position] = ready + (cause->node ? node->start - was_ready : 0) +
				  (node == cause->node ? 0 : node->end - node->start);
	}

	return p->goal->end - ends[p->goal - nodes];
}

static void find_troubles(StopPath *p)
{
	StopGraph *g = &p->graph;

	FOR_EACH(node, g->nodes) {
		const StopJob *job = node->job;
		bool is_last = node - g->nodes.items == g->last[job - g->boot->stops.jobs.items];

		if ((node->stage && node->stage->has_timed_out) ||
		    (is_last &&
		     (stop_job_has_result(job, "failed") || stop_job_has_result(job, "timeout"))))
			list_add(&g->arena, &p->troubles, node);
	}
}

int stop_path_find(StopPath *p, const Boot *boot, size_t n_savings)
{
	int r = stop_graph_build(&p->graph, boot);
	int64_t *ends = arena_reserve(&p->graph.arena, NULL, p->graph.nodes.n + 1, sizeof(*ends));

	if (r < 0 || !ends)
		return -ENOMEM;

	find_goal(p);
	walk(p);
	find_causes(p);
	find_troubles(p);

	/* Of one that has not ended, nobody can tell what would have held it up next. */
	n_savings = boot->shutdown.seen == SEEN_PART ? 0 : MIN(n_savings, MAX_SAVINGS);
	for (size_t i = 0; i < MIN(n_savings, p->causes.n); i++)
		p->causes.items[i].saving = find_saving(p, &p->causes.items[i], ends);

	return p->graph.arena.error;
}
