/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Follows the links back from the goal, and tells the tally of each stretch of time on the way.
 *
 * Where a node was kept by a filler, the walk makes a detour along that for as long as it was kept, and
 * then returns. It also remembers who is waiting for what it walks over. If it comes to a server that
 * a timer or a device has roused, it goes on with them.
 */
#include "path/path.h"

/*
 * A walk passes a node once, and may wait behind it. Only slices that no kernel has logged can make it
 * come back again and again, and the rest is then unexplained.
 */
#define MAX_VISITS 8

typedef struct Waiter {
	Point since;
	uint32_t woken; /* the node with which it went on; 0 for a job */
} Waiter;

typedef struct Detour {
	Point back; /* where it returns to */
	uint32_t
		server; /* the thread whose other work it follows, plus 1; 0 if it is no server's */
	uint32_t held; /* or else the node that was held up */
} Detour;

typedef struct Walk {
	Path *path;
	Graph *g;
	PathTally tally;
	int64_t cursor; /* all after it has been told */
	size_t n_gaps; /* that lie before that */
	int64_t visits; /* that are left */
	const uint32_t *cpu_prevs; /* by node: the one before it on its CPU */

	LIST(Detour) detours;
	LIST(Waiter) waiters;
	const Job *device, *later_job; /* of the marks that were passed last */
} Walk;

static uint32_t floor_of(const Walk *w)
{
	return w->detours.n > 0 ? list_last(w->detours)->back.time : 0;
}

static bool is_at_floor(const Walk *w)
{
	return w->cursor <= MAX(graph_boot_time(w->g, floor_of(w)), w->path->start);
}

/* The nearest that belongs to another unit. */
static uint32_t waiter_for(const Walk *w, uint32_t node)
{
	uint32_t held = w->detours.n > 0 ? w->detours.items->held : 0;

	if (held && graph_role(w->g, held)->unit &&
	    graph_role(w->g, held)->unit != graph_role(w->g, node)->unit)
		return held;

	for (size_t i = w->waiters.n, n = 0; i > 0 && n < 8; i--, n++) {
		uint32_t woken = w->waiters.items[i - 1].woken;

		if (graph_boot_time(w->g, w->waiters.items[i - 1].since.time) > w->cursor)
			continue;
		if (woken && graph_role(w->g, woken)->unit != graph_role(w->g, node)->unit &&
		    graph_role(w->g, woken)->unit)
			return woken;
	}

	return 0;
}

static void tell_span(Walk *w, int64_t start, Step step)
{
	if (start >= w->cursor)
		return;

	if (!step.cause)
		step = (Step){ .state = STEP_UNKNOWN };
	step.start = start;
	step.duration = w->cursor - start;
	tally_add(&w->tally, step, step.node && !step.behind ? waiter_for(w, step.node) : 0);
	w->cursor = start;
}

/* The step lasts from `time` to the cursor, but for where records were lost. */
static void tell(Walk *w, uint32_t time, Step step)
{
	int64_t start = MAX(graph_boot_time(w->g, MAX(time, floor_of(w))), w->path->start);

	while (w->n_gaps > 0 && w->g->boot->waits.gaps.items[w->n_gaps - 1].end > start) {
		const BootSpan *gap = &w->g->boot->waits.gaps.items[w->n_gaps - 1];

		tell_span(w, gap->end, step);
		tell_span(w, MAX(gap->start, start), (Step){});
		if (gap->start < start)
			break;
		w->n_gaps--;
	}

	tell_span(w, start, step);
}

/* It is the time of whoever had the CPU. While nobody did, it is the waiter's own. */
static void tell_runnable(Walk *w, uint32_t n, uint32_t ready)
{
	const Node *nodes = w->g->nodes;
	Step own = { .state = STEP_RUNNABLE, .node = n, .cause = nodes[n].cause };

	ready = MAX(ready, floor_of(w));
	for (uint32_t other = w->cpu_prevs[n]; other && slice_end(&nodes[other].slice) > ready;
	     other = w->cpu_prevs[other], w->visits--) {
		tell(w, slice_end(&nodes[other].slice), own);
		tell(w, MAX(nodes[other].slice.start, ready),
		     (Step){ .state = STEP_RUNNABLE,
			     .node = n,
			     .behind = other,
			     .cause = nodes[other].cause });
	}

	tell(w, ready, own);
}

static const Waiter *find_waiter(Walk *w, uint32_t n, uint32_t time)
{
	while (w->waiters.n > 0 &&
	       (list_last(w->waiters)->since.time > time || list_last(w->waiters)->since.node >= n))
		w->waiters.n--;

	return list_last(w->waiters);
}

static void add_waiter(Walk *w, Point since, uint32_t woken)
{
	while (w->waiters.n > 0 &&
	       graph_boot_time(w->g, list_last(w->waiters)->since.time) > w->cursor)
		w->waiters.n--;

	if (since.node && w->detours.n == 0)
		list_add(&w->g->arena, &w->waiters, { since, woken });
}

static Point later_of(Point a, Point b)
{
	return a.node && (!b.node || a.time > b.time) ? a : b;
}

/* The task that the manager kills when its timer has woken it at this node, or 0. */
static uint32_t find_victim(const Graph *g, uint32_t n)
{
	for (uint32_t other = n + 1; other < MIN(g->n_nodes, n + MAX_NODES_TO_KILL); other++) {
		const Node *node = &g->nodes[other];

		if (node->slice.was_killed && node->link == LINK_SLEPT &&
		    graph_sender(g, other).node >= n)
			return other;
		if (node->link == LINK_SERVED && node->slice.input == INPUT_WOKEN &&
		    graph_role(g, other)->is_manager)
			break;
	}

	return 0;
}

/*
 * A kernel thread that has slept since before the log began has no earlier node to go on with. It was
 * roused, through an interrupt, by the nearest waiter, which had not gone to sleep yet.
 */
static Point find_rouser(const Walk *w, uint32_t n, uint32_t time)
{
	const Node *nodes = w->g->nodes;
	uint32_t at = w->waiters.n > 0 && !nodes[n].prev ? list_last(w->waiters)->since.node : 0;

	while (at && (at >= n || nodes[at].slice.start > time))
		at = nodes[at].prev;

	return at ? (Point){ at, MIN(slice_end(&nodes[at].slice), time) } : (Point){};
}

/*
 * Nobody asked the server for this, so it is what the nearest waiter had been waiting for. Returns the
 * node whose sleep that was.
 */
static uint32_t join_to_waiter(Walk *w, uint32_t n, Inputs in)
{
	uint32_t victim = !w->device && graph_role(w->g, n)->is_manager ? find_victim(w->g, n) : 0;
	Point rouser = find_rouser(w, n, in.ready);
	const Waiter *waiter = find_waiter(w, n, in.ready);
	const Node *node = &w->g->nodes[n];
	Point to = later_of(waiter ? waiter->since : (Point){},
			    node->link == LINK_JOINT ? in.main : (Point){});
	uint32_t cause = victim		? w->g->nodes[victim].cause :
			 in.sleep_cause ?:
			 node->also	?:
					  node->cause;

	if (w->device)
		cause = graph_device_cause(w->g, w->device);
	if (w->device || graph_role(w->g, n)->is_manager)
		to = later_of(to, graph_jobs_began(w->g, n));
	if (node->slice.was_killed && (!waiter || !waiter->woken))
		to = later_of(to, in.main);
	if (!w->device && graph_role(w->g, n)->is_manager && !graph_cause(w->g, cause)->unit)
		cause = 0;
	if (!to.node || to.time > in.ready)
		to = node->prev ? graph_end_of(w->g, node->prev) : rouser;

	if (cause)
		graph_join(w->g, n, to, cause);
	return victim ?: n;
}

/*
 * An event loop answers a client after a timer, and has served others since it was asked. It is then
 * a server too, even if only the bus ever wakes it.
 */
static bool answers_late(Walk *w, uint32_t n, const Inputs *in)
{
	const Graph *g = w->g;
	uint32_t last = g->nodes[n].prev;
	const Waiter *client;

	if (g->nodes[n].link != LINK_SLEPT || g->nodes[n].slice.origin != ORIGIN_TIMER ||
	    graph_sleep_kind(g, n) != SLEEP_POLL)
		return false;

	client = find_waiter(w, n, in->ready);
	if (!client || !client->woken ||
	    graph_role(g, client->woken)->unit == graph_role(g, n)->unit ||
	    graph_actor(g, n)->start > graph_boot_time(g, client->since.time))
		return false;

	while (g->nodes[last].link == LINK_OWN)
		last = g->nodes[last].prev;
	return g->nodes[last].link == LINK_WOKEN && graph_sleep_kind(g, last) == SLEEP_POLL &&
	       g->nodes[last].slice.start > client->since.time;
}

/*
 * A job that began on request did so for a task that was active just before, and has waited since.
 * A kernel thread asks for no job, and what it did just before was for someone else.
 */
static void join_to_client(Walk *w, const Job *job)
{
	const Graph *g = w->g;
	uint32_t asked = graph_end_of(g, g->nodes[job->asked_since].prev).time;

	for (size_t i = w->waiters.n, tries = 0; i > 0 && tries < 4; i--, tries++) {
		uint32_t n = w->waiters.items[i - 1].woken;

		if (n && graph_actor(g, n)->is_kernel)
			continue;

		for (int back = 0; n >= job->begin.node && back < 256; back++)
			n = g->nodes[n].prev;
		if (n && n < job->begin.node && graph_end_of(g, n).time >= asked) {
			graph_join(w->g, job->begin.node,
				   (Point){ n, MIN(graph_end_of(g, n).time, job->begin.time) }, 0);
			return;
		}
	}
}

static void pass_mark(Walk *w, const Mark *mark)
{
	Job *job = &w->g->jobs.items[mark->job];

	job->is_critical = true;
	w->device = job_is_device(job) ? job : NULL;
	if (w->device && w->later_job && job_is_after(&w->later_job->is, job->is.name))
		tally_cause(&w->tally, graph_device_cause(w->g, job))->wanted_by =
			w->later_job->unit;
	/* A job's steps are many, and none of them waits for its order. */
	w->later_job = mark->kind == MARK_STEP ? NULL : job;

	if (mark->kind == MARK_END && !w->device)
		add_waiter(w, job->begin, 0);
	if (mark->kind == MARK_BEGIN && job->asked_since)
		join_to_client(w, job);
	if (mark->kind == MARK_BEGIN && job->earlier >= 0)
		add_waiter(w, w->g->jobs.items[job->earlier].end, 0);
}

/* What came before a loss is known again only for someone who waited through all of it. */
static Point leave_unseen(Walk *w, uint32_t n)
{
	const Waiter *waiter = w->detours.n == 0 ? find_waiter(w, n, w->g->nodes[n].slice.start) :
						   NULL;

	return waiter ? waiter->since : graph_end_of(w->g, w->g->nodes[n].prev);
}

static Point leave_node(Walk *w, uint32_t n)
{
	const Mark *mark = w->detours.n == 0 ? graph_mark_of(w->g, n) : NULL;
	const Node *node = &w->g->nodes[n];
	uint32_t server, sleeper = n;
	Inputs in;

	if (mark && mark->job >= 0)
		pass_mark(w, mark);

	in = graph_inputs(w->g, n);
	tell_runnable(w, n, in.ready);
	if (w->detours.n == 0 &&
	    (node->link == LINK_OUTSIDE || (node->link == LINK_JOINT && in.has_slept) ||
	     (node->link == LINK_SLEPT && node->slice.was_killed) || answers_late(w, n, &in))) {
		sleeper = join_to_waiter(w, n, in);
		in = graph_inputs(w->g, n);
	}

	if (node->link == LINK_OUTSIDE && w->detours.n > 0) {
		tell(w, 0,
		     (Step){ .state = STEP_SLEEPING,
			     .node = n,
			     .cause = node->also ?: node->cause });
		return (Point){};
	}
	if (!in.main.node)
		return leave_unseen(w, n);
	if (in.has_slept)
		tell(w, in.main.time,
		     (Step){ .state = STEP_SLEEPING, .node = sleeper, .cause = in.sleep_cause });
	if (node->link == LINK_WOKEN && node->slice.input == INPUT_WOKEN)
		add_waiter(w, in.also.node ? in.also : graph_end_of(w->g, node->prev), n);
	if (!in.filler.node)
		return in.main;

	/* If a request is queued behind this one, it does not matter who asked for this one. */
	server = node->link == LINK_HELD ? 0 : graph_role(w->g, n)->thread + 1;
	if (in.main.time > floor_of(w) &&
	    !(server && w->detours.n > 0 && list_last(w->detours)->server == server))
		list_add(&w->g->arena, &w->detours, { in.main, server, server ? 0 : n });
	return in.filler;
}

static void link_cpus(Walk *w)
{
	CLEANUP(freep) uint32_t *lasts = calloc(w->g->n_cpus + 1, sizeof(*lasts));
	Graph *g = w->g;

	if (!lasts)
		g->arena.error = -ENOMEM;

	for (uint32_t n = 1; lasts && n < g->n_nodes; n++) {
		g->scratch[n] = lasts[g->nodes[n].slice.cpu];
		if (g->nodes[n].slice.length > 0)
			lasts[g->nodes[n].slice.cpu] = n;
	}

	w->cpu_prevs = g->scratch;
}

void path_walk(Path *p)
{
	Graph *g = &p->graph;
	Walk w = { p, g, { .path = p }, p->end, .n_gaps = g->boot->waits.gaps.n };
	Point at = p->goal.point;

	w.visits = (int64_t)g->n_nodes * MAX_VISITS;
	link_cpus(&w);
	if (g->boot->wait_span.until < p->end)
		tell(&w, g->until, (Step){});
	if (p->goal.job)
		g->jobs.items[p->goal.job - g->jobs.items].is_critical = true;
	if (p->goal.cause && at.node) {
		tell(&w, at.time,
		     (Step){ .state = STEP_SLEEPING, .node = at.node, .cause = p->goal.cause });
		if (p->goal.job)
			tally_cause(&w.tally, p->goal.cause)->wanted_by =
				graph_find_wanting(g, p->goal.job);
	}

	while (w.visits-- > 0 && !g->arena.error && w.cursor > p->start) {
		if (w.detours.n > 0 && (!at.node || is_at_floor(&w))) {
			tell(&w, 0, (Step){});
			at = w.detours.items[--w.detours.n].back;
		} else if (at.node) {
			const Node *node = &g->nodes[at.node];

			/* The boot's end is known to the nanosecond, and a slice's to the microsecond. */
			if (w.cursor - graph_boot_time(g, MIN(at.time, slice_end(&node->slice))) >=
			    1000)
				tell(&w, MIN(at.time, slice_end(&node->slice)), (Step){});
			tell(&w, node->slice.start,
			     (Step){ .node = at.node, .cause = node->cause });
			at = w.detours.n > 0 && is_at_floor(&w) ? (Point){} :
								  leave_node(&w, at.node);
		} else {
			break;
		}
	}

	/* Between perf init and the start of the log, there is nothing but start_kernel(). */
	if (g->n_nodes > 1 && g->nodes[1].slice.actor == 0 && w.cursor <= graph_boot_time(g, 0))
		tell_span(&w, p->start, (Step){ .node = 1, .cause = g->nodes[1].cause });

	tell_span(&w, p->start, (Step){});
	tally_finish(&w.tally);
}
