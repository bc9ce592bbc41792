/* SPDX-License-Identifier: GPL-2.0 */

/*
 * Each job is a chain of nodes: one of no length for its beginning, and one for each stage. The jobs of a
 * user's manager come between the beginning and the stages of the job that stops that manager.
 */

#include "path/stop-graph.h"

#include "base/pool.h"

typedef struct Builder {
	StopGraph *graph;
	Pool names; /* of the jobs, each with its manager's in front */
	Numbers jobs; /* by name */
	int32_t *first; /* by job, as `last` is */
	Buffer name;
} Builder;

static void builder_clear(Builder *b)
{
	pool_clear(&b->names);
	buffer_clear(&b->name);
}

const StopStage *stop_stage_next(const Boot *boot, const StopStage *stage)
{
	return stage < list_last(boot->stops.stages) && stage[1].job == stage->job ? stage + 1 :
										     NULL;
}

static int add_name(Builder *b, const char *manager, const char *name, size_t length)
{
	b->name.size = 0;
	buffer_printf(&b->name, "%s %.*s", manager ?: "", (int)length, name);
	return b->name.error ?: pool_add(&b->names, (const char *)b->name.data);
}

/* The position of a job that has begun, or -1. */
static int64_t find_job(Builder *b, const char *manager, const char *name, size_t length)
{
	int id = add_name(b, manager, name, length);

	return id >= 0 && (size_t)id < b->jobs.n ? b->jobs.items[id] : -1;
}

static void add_edge(StopGraph *g, int32_t awaited, int32_t node)
{
	list_add(&g->arena, &g->nodes.items[node].awaited, (uint32_t)awaited);
}

static int32_t add_node(StopGraph *g, StopNode node, int32_t awaited)
{
	list_add(&g->arena, &g->nodes, node);
	if (awaited >= 0 && !g->arena.error)
		add_edge(g, awaited, (int32_t)g->nodes.n - 1);
	return (int32_t)g->nodes.n - 1;
}

static int64_t clamp(int64_t time, int64_t from, int64_t to)
{
	return MIN(MAX(time, from), to);
}

/* `stage` is its first, or NULL. */
static void add_job(Builder *b, size_t position, const StopStage *stage)
{
	StopGraph *g = b->graph;
	const BootShutdown *whole = &g->boot->shutdown;
	const StopJob *job = &g->boot->stops.jobs.items[position];
	int64_t time = clamp(job->start, whole->start, whole->end);
	int64_t end = known(job->end) ? clamp(job->end, time, whole->end) : whole->end;
	int32_t node = b->first[position] =
		add_node(g, (StopNode){ job, NULL, time, .end = time }, -1);

	do {
		const StopStage *next = stage ? stop_stage_next(g->boot, stage) : NULL;
		int64_t until = next ? clamp(next->start, time, end) : end;

		node = add_node(g, (StopNode){ job, stage, time, .end = until }, node);
		time = until;
		stage = next;
	} while (stage);

	g->last[position] = node;
	if (add_name(b, job->manager, job->name, strlen(job->name)) == (int)b->jobs.n)
		list_add(&g->arena, &b->jobs, (int64_t)position);
}

static void add_jobs(Builder *b)
{
	const BootStops *stops = &b->graph->boot->stops;

	for (size_t i = 0, at = 0; i < stops->jobs.n && !b->graph->arena.error; i++) {
		const StopStage *stage = NULL;

		for (; at < stops->stages.n && (size_t)stops->stages.items[at].job == i; at++)
			stage = stage ?: &stops->stages.items[at];

		b->first[i] = b->graph->last[i] = -1;
		if (known(stops->jobs.items[i].start))
			add_job(b, i, stage);
	}
}

static void link_job(Builder *b, size_t position, int64_t ending)
{
	StopGraph *g = b->graph;
	const StopJob *jobs = g->boot->stops.jobs.items, *job = &jobs[position];
	int64_t outer = job->manager ? find_job(b, NULL, job->manager, strlen(job->manager)) : -1;

	for (const char *at = job->after ?: ""; *at; at += strspn(at, " ")) {
		size_t length = strcspn(at, " ");
		int64_t awaited = find_job(b, job->manager, at, length);

		if (awaited >= 0 && known(jobs[awaited].end))
			add_edge(g, g->last[awaited], b->first[position]);
		at += length;
	}

	/* What a manager did outside its own job was not waited for. */
	if (outer >= 0 && job->start >= jobs[outer].start) {
		add_edge(g, b->first[outer], b->first[position]);
		add_edge(g, g->last[position], b->first[outer] + 1);
	} else if (!job->manager && ending >= 0 && (size_t)ending != position) {
		add_edge(g, g->last[position], b->first[ending]);
	}
}

/* Depth first. An edge that would close a circle is dropped; no real shutdown has one. */
static void sort_nodes(StopGraph *g)
{
	typedef struct Visit {
		uint32_t node, next;
	} Visit;
	enum {
		UNSEEN,
		OPEN,
		SORTED
	} *states = arena_reserve(&g->arena, NULL, g->nodes.n + 1, sizeof(*states));
	Visit *stack = arena_reserve(&g->arena, NULL, g->nodes.n + 1, sizeof(*stack));

	if (g->arena.error)
		return;

	memset(states, 0, g->nodes.n * sizeof(*states));
	for (uint32_t root = 0, depth = 0; root < g->nodes.n; root++) {
		if (states[root] == UNSEEN)
			stack[depth++] = (Visit){ root, 0 };

		while (depth > 0) {
			Visit *top = &stack[depth - 1];
			StopNode *node = &g->nodes.items[top->node];

			states[top->node] = OPEN;
			if (top->next == node->awaited.n) {
				states[top->node] = SORTED;
				list_add(&g->arena, &g->order, stack[--depth].node);
			} else if (states[node->awaited.items[top->next]] == OPEN) {
				node->awaited.items[top->next] =
					node->awaited.items[--node->awaited.n];
			} else if (states[node->awaited.items[top->next]] == UNSEEN) {
				stack[depth++] = (Visit){ node->awaited.items[top->next], 0 };
			} else {
				top->next++;
			}
		}
	}
}

/* A unit can be on its way down while its job still waits, and a manager's stages hold its jobs. */
static void settle_times(StopGraph *g)
{
	FOR_EACH(position, g->order) {
		StopNode *node = &g->nodes.items[*position];

		FOR_EACH(awaited, node->awaited)
			node->start = MAX(node->start, g->nodes.items[*awaited].end);
		node->end = MAX(node->end, node->start);
	}
}

int stop_graph_build(StopGraph *g, const Boot *boot)
{
	CLEANUP(builder_clear) Builder b = { .graph = g };
	size_t n = boot->stops.jobs.n;
	int64_t ending;

	g->boot = boot;
	g->last = arena_reserve(&g->arena, NULL, n + 1, sizeof(*g->last));
	b.first = arena_reserve(&g->arena, NULL, n + 1, sizeof(*b.first));
	pool_init(&b.names);
	add_jobs(&b);

	ending = find_job(&b, NULL, JOB_FINAL, strlen(JOB_FINAL));
	for (size_t i = 0; i < n && !g->arena.error; i++)
		if (g->last[i] >= 0)
			link_job(&b, i, ending);

	sort_nodes(g);
	settle_times(g);
	return g->arena.error ?: b.name.error;
}
