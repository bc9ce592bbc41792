/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Links the manager's nodes at the marks. A job begins because the last one before it has ended, or
 * else because someone asked. It ends, or takes its next step, because of its own process.
 *
 * systemd runs every job that it can before it sleeps or reads its next message. So a job whose
 * predecessors had ended before the last such round began for another reason.
 */
#include "path/graph.h"

/* What a job's process did last, if the manager has not yet acted on it. */
typedef struct News {
	Point point;
	bool is_exec;
} News;

typedef struct Manager {
	Graph *g;
	News *news; /* by job */
	uint32_t self;
	uint32_t idle_since; /* the time at which it last went to sleep with nothing to do */
	uint32_t last_begin; /* a node */
	uint32_t round; /* what ended before this node has had its effect */
	bool has_message; /* it is dealing with one */
	bool has_had_input; /* since it began its jobs */
	Point last_end;
} Manager;

static void add_need(Graph *g, uint32_t node, Point point)
{
	if (point.node && point.node < node)
		list_add(&g->arena, &g->needs, { node, point });
}

static void take_order(Manager *m, uint32_t node, const Job *first, const Job **latest)
{
	if (!first || !first->end.node)
		return;

	add_need(m->g, node, first->end);
	if (!*latest || first->end.node > (*latest)->end.node)
		*latest = first;
}

static void link_begin(Manager *m, Job *job, Point point)
{
	int64_t time = MAX(job->is.start, graph_boot_time(m->g, point.time));
	const Job *latest = NULL;
	const char *at = NULL;
	Graph *g = m->g;

	for (uint32_t unit; (unit = graph_next_order(g, job, &at));)
		take_order(m, point.node, graph_find_job(g, unit, time), &latest);
	if (job->earlier >= 0)
		take_order(m, point.node, &g->jobs.items[job->earlier], &latest);

	if (latest && latest->end.node >= m->round) {
		graph_join(g, point.node, latest->end, 0);
		/* A device, or a mount that was simply there, is no request that brings others. */
		job->is_optional = latest->is_optional && !job_is_device(latest) &&
				   latest->begin.node;
	} else if (m->has_had_input) {
		job->asked_since = m->round;
		job->is_optional = true;
	}

	job->begin = point;
	if (job->is.end == job->is.start)
		job->end = point;
	if (!job_has_result(&job->is, "dependency"))
		m->last_begin = point.node;
}

static void link_to_news(Manager *m, int32_t job, uint32_t node)
{
	News news = m->news[job];

	/* A service that says when it is ready does so in a message. */
	if (news.point.node && news.point.node < node && news.point.time >= m->idle_since &&
	    !(news.is_exec && m->has_message))
		graph_join(m->g, node, news.point, 0);

	m->news[job] = (News){};
	m->round = MAX(m->round, m->last_begin);
}

static void link_end(Manager *m, Job *job, Point point)
{
	Graph *g = m->g;

	if (job_is_device(job))
		job->begin = graph_jobs_began(g, point.node);
	if (job_is_device(job) && job_has_result(&job->is, "timeout") && job->begin.node)
		graph_join(g, point.node, job->begin, graph_device_cause(g, job));
	else
		link_to_news(m, (int32_t)(job - g->jobs.items), point.node);

	add_need(g, point.node, job->begin);
	job->end = point;
	if (job->is_traced)
		job->is.end = graph_boot_time(g, point.time);
}

static void link_mark(Manager *m, const Mark *mark)
{
	Job *job = mark->job < 0 ? NULL : &m->g->jobs.items[mark->job];
	Graph *g = m->g;

	if (!job) {
		g->finish = mark->point;
		if (m->last_end.node && m->last_end.node >= m->round)
			graph_join(g, mark->point.node, m->last_end, 0);
		return;
	}

	if (m->self != graph_role(g, mark->point.node)->self) {
		m->self = graph_role(g, mark->point.node)->self;
		m->has_had_input = false;
		list_add(&g->arena, &g->managers, mark->point);
	}

	if (mark->kind == MARK_BEGIN)
		link_begin(m, job, mark->point);
	else if (mark->kind == MARK_STEP)
		link_to_news(m, mark->job, mark->point.node);
	else
		link_end(m, job, mark->point);

	if (job->end.node == mark->point.node && !job_is_device(job))
		m->last_end = job->end;
	m->has_message = false;
}

static void note_input(Manager *m, uint32_t n)
{
	const Node *node = &m->g->nodes[n];

	m->has_had_input |= m->last_begin != 0;
	m->has_message =
		node->slice.input == INPUT_TAKEN ||
		(graph_sender(m->g, n).node &&
		 m->g->roles[graph_role(m->g, graph_sender(m->g, n).node)->self].is_server);
	m->round = MAX(m->round, m->last_begin);
	if (node->slice.input != INPUT_WOKEN)
		return;

	m->round = n;
	m->idle_since = graph_end_of(m->g, node->prev).time;
}

/* News comes before the node that hears of it, and what has found no node comes last. */
static int compare_marks(const void *left, const void *right)
{
	const Mark *a = left, *b = right;

	return COMPARE(a->point.node - 1, b->point.node - 1) ?: COMPARE(b->kind, a->kind);
}

void graph_link_jobs(Graph *g)
{
	CLEANUP(freep) News *news = calloc(g->jobs.n + 1, sizeof(*news));
	Manager m = { g, news, .self = UINT32_MAX };
	size_t next = 0;

	if (!news) {
		g->arena.error = -ENOMEM;
		return;
	}

	list_sort(g->marks, compare_marks);
	for (uint32_t n = 1; n < g->n_nodes; n++) {
		if ((g->nodes[n].link == LINK_SERVED || g->nodes[n].link == LINK_OUTSIDE) &&
		    graph_role(g, n)->is_manager)
			note_input(&m, n);

		for (; next < g->marks.n && g->marks.items[next].point.node == n; next++) {
			const Mark *mark = &g->marks.items[next];

			if (mark->kind > MARK_EXEC)
				link_mark(&m, mark);
			else if (mark->time >= news[mark->job].point.time)
				news[mark->job] = (News){ mark->point, mark->kind == MARK_EXEC };
		}
	}
}

static int compare_node(const void *key, const void *item)
{
	return COMPARE(*(const uint32_t *)key - 1, ((const Mark *)item)->point.node - 1);
}

const Mark *graph_mark_of(const Graph *g, uint32_t node)
{
	const Mark *mark = g->nodes[node].is_mark ? bsearch(&node, g->marks.items, g->marks.n,
							    sizeof(*mark), compare_node) :
						    NULL;

	return mark && mark->kind > MARK_EXEC ? mark : NULL;
}

Point graph_jobs_began(const Graph *g, uint32_t node)
{
	size_t low = 0, high = g->managers.n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (g->managers.items[middle].node < node)
			low = middle + 1;
		else
			high = middle;
	}

	return low > 0 ? g->managers.items[low - 1] : (Point){};
}
