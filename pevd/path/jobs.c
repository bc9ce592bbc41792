/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The boot's jobs, and the marks at which the manager's slices are cut.
 *
 * systemd remembers only the last start of a unit. An earlier one is found by its process.
 */
#include "path/graph.h"

#include "model/executor.h"

/* systemd notes the start of a job after it has made the first process. */
#define MAX_NOTE_DELAY_NS 2000000000
/* As systemd has it. */
#define MAX_UNIT_NAME 255
/* Of one unit. Beyond them it is in a loop of restarts, and the search for a job must end. */
#define MAX_RUNS 64
/* Of the forgotten runs, whose orders are copies: how many there may be, and how large those. */
#define MAX_FORGOTTEN 10000
#define MAX_FORGOTTEN_ORDERS (4 << 20)

typedef struct LastJob {
	uint32_t key; /* a unit */
	int32_t job;
} LastJob;

/* A process that the manager has made for a unit. */
typedef struct Started {
	uint32_t thread, unit;
	int64_t fork, exec, exit, result;
} Started;

typedef LIST(Started) StartedList;

/* One that is still waiting comes last. */
static int64_t first_time(const Job *job)
{
	return known(job->is.start) ? job->is.start : known(job->is.end) ? job->is.end : INT64_MAX;
}

static int compare_jobs(const void *left, const void *right)
{
	const Job *a = left, *b = right;

	return COMPARE(first_time(a), first_time(b)) ?: COMPARE(a->unit, b->unit);
}

static void index_jobs(Graph *g)
{
	list_sort(g->jobs, compare_jobs);
	table_clear(&g->last_jobs);
	FOR_EACH(job, g->jobs) {
		uint32_t n = g->last_jobs.n;
		int position = table_add(&g->last_jobs, &job->unit);
		LastJob *last = position < 0 ? NULL : table_at(&g->last_jobs, position);

		if (!last) {
			g->arena.error = position;
			return;
		}

		job->earlier = g->last_jobs.n > n ? -1 : last->job;
		last->job = (int32_t)(job - g->jobs.items);
	}
}

static Job *earlier_job(const Graph *g, const Job *job)
{
	return job->earlier < 0 ? NULL : &g->jobs.items[job->earlier];
}

/* Also gives the first that began after that time. */
static Job *find_around(const Graph *g, uint32_t unit, int64_t time, Job **next)
{
	const LastJob *last = table_find(&g->last_jobs, &unit);
	Job *job = last ? &g->jobs.items[last->job] : NULL;

	*next = NULL;
	for (int n = 0; job && first_time(job) > time; job = earlier_job(g, job)) {
		*next = job;
		if (++n == MAX_RUNS)
			return *next = NULL;
	}

	return job;
}

Job *graph_find_job(const Graph *g, uint32_t unit, int64_t time)
{
	Job *next;

	return find_around(g, unit, time, &next);
}

uint32_t graph_next_order(Graph *g, const Job *job, const char **at)
{
	char name[MAX_UNIT_NAME + 1];
	size_t n;

	*at = *at ?: job->is.after ?: "";
	*at += strspn(*at, " ");
	n = strcspn(*at, " ");
	memcpy(name, *at, MIN(n, MAX_UNIT_NAME));
	name[MIN(n, MAX_UNIT_NAME)] = '\0';
	*at += n;
	return n > 0 ? graph_add_name(g, name) : 0;
}

uint32_t graph_find_wanting(const Graph *g, const Job *device)
{
	uint32_t first = 0;

	FOR_EACH(job, g->jobs) {
		if ((known(job->is.end) && !job_has_result(&job->is, "dependency")) ||
		    !job_is_after(&job->is, device->is.name))
			continue;
		if (job_wants_root(job->is.name))
			return job->unit;

		first = first ?: job->unit;
	}

	return first;
}

static bool is_running_at(const Job *job, int64_t time)
{
	return job && known(job->is.start) && (!known(job->is.end) || job->is.end >= time);
}

static void list_started(Graph *g, StartedList *list)
{
	CLEANUP(freep)
	uint32_t *positions = calloc(g->boot->waits.actors.n + 1, sizeof(*positions));

	if (!positions)
		g->arena.error = -ENOMEM;

	for (size_t i = 0; i < g->boot->waits.actors.n && !g->arena.error; i++) {
		const BootActor *actor = &g->boot->waits.actors.items[i];
		const Role *role = &g->roles[i];
		Started *process;

		if (actor->kind == ACTOR_THREAD && role->is_started && role->unit) {
			list_add(&g->arena, list,
				 { i, role->unit, actor->start, UNKNOWN, UNKNOWN, UNKNOWN });
			positions[i] = list->n;
		}
		if (actor_is_call(actor) || !positions[role->thread] || g->arena.error)
			continue;

		process = &list->items[positions[role->thread] - 1];
		if (actor->kind == ACTOR_PROGRAM && !known(process->exec) &&
		    !actor_is_executor(&g->boot->waits, actor))
			process->exec = actor->start;
		process->exit = known(actor->result) ? actor->end : UNKNOWN;
		process->result = actor->result;
	}
}

/* For each job, the position of its first process plus 1. That is the last before its start. */
static uint32_t *find_first_processes(Graph *g, const StartedList *started)
{
	uint32_t *firsts = calloc(g->jobs.n + 1, sizeof(*firsts));

	if (!firsts)
		g->arena.error = -ENOMEM;

	for (size_t i = 0; firsts && i < started->n; i++) {
		const Started *process = &started->items[i];
		Job *next, *job = find_around(g, process->unit, process->fork - 1, &next);

		if (next && known(next->is.start) && !is_running_at(job, process->fork) &&
		    next->is.start - process->fork < MAX_NOTE_DELAY_NS)
			firsts[next - g->jobs.items] = i + 1;
	}

	return firsts;
}

/* It is taken to end as the unit's known start does: with its process, or at once. */
static void add_forgotten_runs(Graph *g, const StartedList *started)
{
	CLEANUP(freep) uint32_t *firsts = find_first_processes(g, started);
	size_t most = g->jobs.n + MAX_FORGOTTEN, orders_size = 0;

	for (size_t i = 0; firsts && i < started->n && g->jobs.n < most; i++) {
		const Started *process = &started->items[i], *model;
		Job *next, *job = find_around(g, process->unit, process->fork - 1, &next);
		uint32_t first = next ? firsts[next - g->jobs.items] : 0;
		bool is_oneshot;

		if (!first || first == i + 1 || is_running_at(job, process->fork))
			continue;

		orders_size += strlen(next->is.after ?: "");
		if (orders_size > MAX_FORGOTTEN_ORDERS)
			break;

		model = &started->items[first - 1];
		is_oneshot = known(process->exit) && process->exit <= model->fork &&
			     (!known(next->is.end) ||
			      (known(model->exit) && model->exit <= next->is.end));
		list_add(&g->arena, &g->jobs,
			 { { next->is.name, process->fork,
			     is_oneshot ? process->exit : process->fork,
			     !is_oneshot	  ? NULL :
			     process->result == 0 ? "done" :
						    "failed",
			     next->is.after },
			   process->unit,
			   .is_traced = true });
	}
}

static void add_mark(Graph *g, int64_t time, MarkKind kind, const Job *job, uint32_t thread)
{
	if (known(time) && time >= g->boot->wait_span.since && time <= g->boot->wait_span.until)
		list_add(&g->arena, &g->marks,
			 { graph_time(g, time), kind, job ? (int32_t)(job - g->jobs.items) : -1,
			   .thread = thread });
}

/* A mount that takes no time has had no job: systemd has only noticed it. */
static bool has_only_appeared(const Job *job)
{
	return job->is.start == job->is.end && job_has_result(&job->is, "done") &&
	       (endswith(job->is.name, ".mount") || endswith(job->is.name, ".swap"));
}

static int compare_marks(const void *left, const void *right)
{
	const Mark *a = left, *b = right;

	return COMPARE(a->time, b->time) ?: COMPARE(a->kind, b->kind) ?: COMPARE(a->job, b->job);
}

static void add_marks(Graph *g, const StartedList *started)
{
	CLEANUP(freep) uint32_t *firsts = find_first_processes(g, started);

	for (size_t i = 0; firsts && i < g->jobs.n; i++) {
		Job *job = &g->jobs.items[i];

		job->is_optional = has_only_appeared(job) || job_is_device(job);
		if (!has_only_appeared(job))
			add_mark(g, firsts[i] ? started->items[firsts[i] - 1].fork : job->is.start,
				 MARK_BEGIN, job, 0);
		if (job->is.end > job->is.start || has_only_appeared(job))
			add_mark(g, job->is.end, MARK_END, job, 0);
	}

	FOR_EACH(process, *started) {
		const Job *job = graph_find_job(g, process->unit, process->fork - 1);

		if (is_running_at(job, process->fork))
			add_mark(g, process->fork, MARK_STEP, job, 0);

		for (MarkKind kind = MARK_EXIT; kind <= MARK_EXEC; kind++) {
			int64_t time = kind == MARK_EXIT ? process->exit : process->exec;
			Job *next;

			/* It can be over before systemd has noted its start. */
			job = known(time) ? find_around(g, process->unit, time, &next) : NULL;
			if (known(time) && !is_running_at(job, time))
				job = next && firsts &&
						      firsts[next - g->jobs.items] ==
							      process - started->items + 1 ?
					      next :
					      NULL;
			if (job)
				add_mark(g, time, kind, job, process->thread);
		}
	}

	if (g->boot->end == END_FINISHED)
		add_mark(g, boot_end_time(g->boot), MARK_FINISH, NULL, 0);
	list_sort(g->marks, compare_marks);
}

void graph_list_jobs(Graph *g)
{
	StartedList started = {};

	g->last_jobs = TABLE_OF(LastJob);
	FOR_EACH(job, g->boot->jobs)
		if (job_is_unit(job))
			list_add(&g->arena, &g->jobs,
				 { *job, .unit = graph_add_name(g, job->name) });

	index_jobs(g);
	list_started(g, &started);
	if (!g->arena.error)
		add_forgotten_runs(g, &started);
	index_jobs(g);
	if (!g->arena.error)
		add_marks(g, &started);
}
