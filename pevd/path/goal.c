/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Where the path ends. For a job that has not ended, no wake-up tells what it waits for. So it is
 * taken to wait for that one of its tasks which is not itself waiting for another.
 */
#include "path/path.h"

#include "base/log.h"

/* Each costs a search of all jobs. */
#define MAX_MISSING_DEVICES 64

/* How likely a task is to be the one that the others wait for. */
typedef enum Rank {
	RANK_NONE,
	RANK_PARENT,
	RANK_CLIENT,
	RANK_ORIGIN,
} Rank;

typedef struct Leaf {
	uint32_t node;
	Rank rank;
} Leaf;

static Rank rank_of(const Graph *g, uint32_t n)
{
	if (g->nodes[n].slice.input != INPUT_ASLEEP)
		return graph_end_of(g, n).time >= g->until ? RANK_ORIGIN : RANK_NONE;

	switch (graph_sleep_kind(g, n)) {
	case SLEEP_CHILD:
		return RANK_PARENT;
	case SLEEP_POLL:
	case SLEEP_FILE_LOCK:
	case SLEEP_SOCKET:
	case SLEEP_PIPE:
	case SLEEP_FUTEX:
	case SLEEP_SIGNAL:
		return RANK_CLIENT;
	default:
		return RANK_ORIGIN;
	}
}

/* By unit, and at 0 for the tasks that have none. The youngest of the highest rank wins. */
static Leaf *find_leaves(const Graph *g, Leaf *helper)
{
	Leaf *leaves = calloc(pool_size(&g->names), sizeof(*leaves));

	for (size_t i = 0; leaves && i < g->boot->waits.actors.n; i++) {
		uint32_t n = g->roles[i].thread == i ? g->roles[i].last : 0;
		Leaf leaf = { n, n && !graph_actor(g, n)->is_kernel ? rank_of(g, n) : RANK_NONE };

		if (leaf.rank == RANK_NONE)
			continue;
		if (leaf.rank >= leaves[graph_role(g, n)->unit].rank)
			leaves[graph_role(g, n)->unit] = leaf;
		if (graph_role(g, n)->is_helper && leaf.rank > helper->rank)
			*helper = leaf;
	}

	return leaves;
}

static bool is_running(const Graph *g, const Job *job)
{
	if (known(job->is.end))
		return job->is.end > g->boot->wait_span.until &&
		       job->is.start <= g->boot->wait_span.until;

	return job_has_result(&job->is, JOB_RUNNING);
}

/* Lists the running jobs that `goal` is ordered after, or with NULL all. */
static void list_pending(Path *p, const Job *goal)
{
	Graph *g = &p->graph;
	CLEANUP(freep) bool *is_seen = calloc(g->jobs.n + 1, sizeof(*is_seen));
	LIST(const Job *) todo = {};

	if (!is_seen) {
		g->arena.error = -ENOMEM;
		return;
	}

	if (goal)
		list_add(&g->arena, &todo, goal);
	while (todo.n > 0) {
		const Job *job = todo.items[--todo.n];
		const char *at = NULL;

		if (is_seen[job - g->jobs.items])
			continue;

		is_seen[job - g->jobs.items] = true;
		for (uint32_t unit;
		     !is_running(g, job) && (unit = graph_next_order(g, job, &at));) {
			const Job *first = graph_find_job(g, unit, INT64_MAX);

			if (first &&
			    (!known(first->is.end) || first->is.end > g->boot->wait_span.until))
				list_add(&g->arena, &todo, first);
		}
	}

	FOR_EACH(job, g->jobs)
		if ((!goal || is_seen[job - g->jobs.items]) && is_running(g, job))
			list_add(&g->arena, &p->pending, job);
}

static uint32_t age_of(const Graph *g, const Job *job)
{
	Point since = job_is_device(job) ? graph_jobs_began(g, g->n_nodes) : job->begin;

	return g->until - MIN(since.time, g->until);
}

/* Until udev has been told of them, no device can come. */
static bool devices_can_come(const Graph *g)
{
	FOR_EACH(job, g->jobs)
		if (streq(job->is.name, "systemd-udev-trigger.service") && !known(job->is.end))
			return false;

	return true;
}

/* The device of a root that has not come. It keeps the boot also once its job has timed out. */
static const Job *find_missing_root(const Graph *g)
{
	int n_tries = 0;

	if (boot_phase(g->boot, PHASE_USERSPACE) || !devices_can_come(g))
		return NULL;

	FOR_EACH(job, g->jobs)
		if (job_is_device(job) &&
		    (!known(job->is.end) || job_has_result(&job->is, "timeout")) &&
		    n_tries++ < MAX_MISSING_DEVICES &&
		    job_wants_root(graph_name(g, graph_find_wanting(g, job)) ?: ""))
			return job;

	return NULL;
}

/* Without systemd, the wait for devices is counted from the start of init, or else of the log. */
static Point devices_awaited_since(const Graph *g)
{
	if (g->managers.n > 0)
		return graph_jobs_began(g, g->n_nodes);

	for (uint32_t n = 1; n < g->n_nodes; n++)
		if (graph_actor(g, n)->tid == 1 && graph_actor(g, n)->kind == ACTOR_PROGRAM)
			return graph_end_of(g, n);

	return g->n_nodes > 1 ? graph_end_of(g, 1) : (Point){};
}

/* One that has only just begun has not been what kept the boot. */
static const Job *choose_pending(const Path *p, const Leaf *leaves)
{
	const Graph *g = &p->graph;
	const Job *best = NULL;
	Rank best_rank = RANK_NONE;
	Rank of_devices = devices_can_come(g) ? RANK_ORIGIN : RANK_NONE;
	uint32_t oldest = 0;

	FOR_EACH(job, p->pending)
		oldest = MAX(oldest, age_of(g, *job));

	FOR_EACH(job, p->pending) {
		Rank rank = job_is_device(*job) ? of_devices : leaves[(*job)->unit].rank;

		if (age_of(g, *job) >= oldest / 2 &&
		    (!best || rank > best_rank ||
		     (rank == best_rank && age_of(g, *job) > age_of(g, best)))) {
			best = *job;
			best_rank = rank;
		}
	}

	return best;
}

static void aim_at_pending(Path *p, const Job *goal)
{
	Graph *g = &p->graph;
	CLEANUP(freep) Leaf *leaves = NULL;
	Leaf helper = {}, leaf;
	const Job *job;

	list_pending(p, goal);
	leaves = find_leaves(g, &helper);
	if (!leaves) {
		g->arena.error = -ENOMEM;
		return;
	}

	job = p->goal.job = (goal ? NULL : find_missing_root(g)) ?: choose_pending(p, leaves);
	leaf = leaves[job ? job->unit : 0];
	if (job && job_is_device(job)) {
		p->goal.point = devices_awaited_since(g);
		p->goal.cause = graph_device_cause(g, job);
		return;
	}

	if (job && helper.rank > leaf.rank && startswith(job->is.name, "systemd-udev-"))
		leaf = helper;
	/* An idle manager has no part in it. */
	if (leaf.node && (job || !graph_role(g, leaf.node)->is_manager || leaf.rank != RANK_CLIENT))
		p->goal.point = graph_end_of(g, leaf.node);
	else if (job)
		p->goal.point = job->begin;
}

/* The log ends before the boot does. From there on only systemd's order is known. */
static void aim_at_end_of_log(Path *p, const Job *job)
{
	Graph *g = &p->graph;
	CLEANUP(freep) bool *is_seen = calloc(g->jobs.n + 1, sizeof(*is_seen));

	if (!is_seen) {
		g->arena.error = -ENOMEM;
		return;
	}

	while (job && job->is.start > g->boot->wait_span.until && !is_seen[job - g->jobs.items]) {
		const Job *latest = NULL;
		const char *at = NULL;

		is_seen[job - g->jobs.items] = true;
		for (uint32_t unit; (unit = graph_next_order(g, job, &at));) {
			const Job *first = graph_find_job(g, unit, job->is.start);

			if (first && first->is.end <= job->is.start &&
			    (!latest || first->is.end > latest->is.end))
				latest = first;
		}
		job = latest;
	}

	if (job && job->end.node)
		p->goal.point = job->end;
	else if (job || g->managers.n == 0)
		aim_at_pending(p, job);

	p->goal.job = NULL;
	p->pending.n = 0;
}

static const Job *last_to_end(const Graph *g)
{
	const Job *last = NULL;

	FOR_EACH(job, g->jobs)
		if (!job_is_device(job) && (!last || job->is.end > last->is.end))
			last = job;

	return last;
}

/* Of a unit that was started more than once, it is the first start on the last root. */
static const Job *find_goal(Graph *g, const char *unit)
{
	const BootPhase *last = list_last(g->boot->phases);
	const Job *job = graph_find_job(g, graph_add_name(g, unit), INT64_MAX);

	while (job && job->earlier >= 0 && g->jobs.items[job->earlier].is.end >= last->start)
		job = &g->jobs.items[job->earlier];

	return job;
}

/* Without systemd, PID 1 is all there is to go by. */
static Point find_init(const Graph *g, uint32_t time)
{
	for (uint32_t n = g->n_nodes - 1; n > 0; n--)
		if (graph_actor(g, n)->tid == 1 && g->nodes[n].slice.start <= time)
			return graph_end_of(g, n);

	return (Point){};
}

int path_set_goal(Path *p, const char *until)
{
	Graph *g = &p->graph;
	const Job *job = until ? find_goal(g, until) : NULL;

	if (until && !job)
		return log_error(
			-ENOENT,
			"That boot had no job for %s, or no other job was ordered after it. pevctl blame lists its units.",
			until);

	p->is_reached = job ? known(job->is.end) : g->boot->end == END_FINISHED;
	p->end = MAX(job && p->is_reached ? job->is.end : boot_end_time(g->boot), p->start);
	p->goal.is_finish = !job && p->is_reached;

	if (!p->is_reached)
		aim_at_pending(p, job);
	else if (p->end > g->boot->wait_span.until)
		aim_at_end_of_log(p, job ?: last_to_end(g));
	else if (job)
		p->goal.point = job->end;
	else
		p->goal.point = g->finish.node ? g->finish : find_init(g, graph_time(g, p->end));

	return g->arena.error ? log_oom() : 0;
}
