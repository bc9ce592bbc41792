/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps what the path says in the small parts of a record, which is all that a check or blame reads. */
#include "path/path.h"

#define MAX_ROWS 1024
/* Generators, and reloads, that are listed as jobs. The slices have them all. */
#define MAX_FOUND_JOBS 10000
/* A cause has a row if it is among the first, or has this much. */
#define FIRST_CAUSES 16
#define MIN_ASLEEP_NS 5000000
#define MIN_UNOWNED_NS 10000000
/* Between the times that the waits and the owners have for one initcall. */
#define MAX_SKEW_NS 50000000

typedef struct Row {
	struct RowKey {
		uint32_t cause, phase;
	} key;
	int64_t time, asleep_on_path, asleep, unowned;
} Row;

/* Where the boot has a unit's row. */
typedef struct UnitRow {
	struct RowKey key; /* with the unit in place of the cause */
	BootUnit *unit;
	int64_t own_time; /* of its commands */
} UnitRow;

typedef struct Notes {
	Path *path;
	Graph *g;
	Boot *boot;
	Table rows, units;
	BootInitcall **initcalls; /* by actor */
} Notes;

static void notes_clear(Notes *n)
{
	table_clear(&n->rows);
	table_clear(&n->units);
	free(n->initcalls);
}

static void *add_row(Notes *n, Table *table, uint32_t id, Phase phase)
{
	static union {
		Row row;
		UnitRow unit;
	} spare;
	int position = table_add(table, &(struct RowKey){ id, phase });

	n->g->arena.error = n->g->arena.error ?: MIN(position, 0);
	return position < 0 ? &spare : table_at(table, position);
}

static UnitRow *find_unit(const Notes *n, uint32_t unit, Phase phase)
{
	return unit ? table_find(&n->units, &(struct RowKey){ unit, phase }) : NULL;
}

static Phase phase_at(const Boot *boot, int64_t time)
{
	const BootPhase *phase = boot->phases.items;

	while (phase < list_last(boot->phases) && time >= phase->end)
		phase++;
	return phase->phase;
}

/* Both lists are in the order of the starts. */
static void match_initcalls(Notes *n)
{
	BootInitcall *calls = n->boot->initcalls.items;
	size_t first = 0;

	FOR_EACH(actor, n->boot->waits.actors) {
		if (actor->kind != ACTOR_INITCALL || !actor->name)
			continue;

		while (first < n->boot->initcalls.n &&
		       (calls[first].path.is_known ||
			calls[first].times.start < actor->start - MAX_SKEW_NS))
			first++;
		for (size_t i = first;
		     i < n->boot->initcalls.n && calls[i].times.start < actor->start + MAX_SKEW_NS;
		     i++)
			if (!calls[i].path.is_known && streq(calls[i].name, actor->name)) {
				calls[i].path = (OnPath){ true, 0, UNKNOWN };
				n->initcalls[actor - n->boot->waits.actors.items] = &calls[i];
				break;
			}
	}
}

static void add_shares(Notes *n)
{
	for (uint32_t i = 0; i < n->path->shares.n; i++) {
		const PathShare *share = table_at(&n->path->shares, i);
		BootInitcall *call = share->key.initcall < 0 ? NULL :
							       n->initcalls[share->key.initcall];
		UnitRow *unit = find_unit(n, share->key.unit, share->key.phase);
		Row *row = add_row(n, &n->rows, share->key.cause, share->key.phase);

		row->time += share->time;
		row->asleep_on_path += share->asleep;
		if (call && call->phase == share->key.phase) {
			call->path.time += share->time;
		} else if (unit) {
			unit->unit->path.time += share->time;
			if (graph_cause(n->g, share->key.cause)->kind == CAUSE_COMMAND)
				unit->own_time += share->time;
		} else {
			row->unowned += share->time;
		}
	}
}

static void allow(OnPath *path, uint32_t slack)
{
	if (slack != NO_SLACK && (!known(path->slack) || path->slack > (int64_t)slack * 1000))
		path->slack = (int64_t)slack * 1000;
}

/* A unit's slack is its job's. Its later work, for a client, says nothing of its start. */
static void add_slack(Notes *n)
{
	const uint32_t *slack = path_find_slack(n->path);
	Graph *g = n->g;

	for (uint32_t node = 1; node < g->n_nodes; node++) {
		int32_t call = graph_role(g, node)->initcall;
		Inputs in;

		if (slack[node] == NO_SLACK)
			continue;
		if (call >= 0 && n->initcalls[call])
			allow(&n->initcalls[call]->path, slack[node]);

		in = graph_inputs(g, node);
		if (in.has_slept && in.sleep_cause && in.ready > in.main.time) {
			Row *row = add_row(n, &n->rows, in.sleep_cause,
					   phase_at(n->boot, graph_boot_time(g, in.main.time)));

			row->asleep += (int64_t)(in.ready - in.main.time) * 1000;
		}
	}

	FOR_EACH(job, g->jobs) {
		UnitRow *row = find_unit(n, job->unit, phase_at(n->boot, MAX(job->is.start, 0)));

		if (row && job->end.node)
			allow(&row->unit->path, slack[job->end.node]);
		if (row && job->is_critical)
			row->unit->critical = true;
	}
}

static void mark_critical(Notes *n)
{
	for (uint32_t i = 0; i < n->units.n; i++) {
		const UnitRow *row = table_at(&n->units, i);
		const BootPhase *phase = boot_phase(n->boot, row->key.phase);

		if (phase && row->own_time > (phase->end - phase->start) / 20)
			row->unit->critical = true;
		if (row->unit->critical)
			row->unit->path.slack = 0;
	}
}

static int compare_causes(const void *left, const void *right)
{
	const BootCause *a = left, *b = right;

	return COMPARE(MAX(b->time, b->asleep), MAX(a->time, a->asleep)) ?:
		       strcmp(a->name, b->name)				 ?:
		       strcmp(a->unit ?: "", b->unit ?: "") ?:
		       COMPARE(a->phase, b->phase);
}

static void add_causes(Notes *n)
{
	Arena *arena = &n->boot->arenas[PART_OWNERS];
	Graph *g = n->g;

	n->boot->causes.n = 0;
	n->boot->causes.items = arena_reserve(arena, NULL, 1, sizeof(BootCause));
	for (uint32_t i = 0; i < n->rows.n; i++) {
		const Row *row = table_at(&n->rows, i);
		const struct CauseKeyKey *key = graph_cause(g, row->key.cause);
		int64_t asleep = MAX(row->asleep, row->asleep_on_path);
		const Cause *cause = NULL;

		for (size_t k = 0; k < MIN(n->path->causes.n, FIRST_CAUSES); k++)
			if (n->path->causes.items[k].id == row->key.cause && row->time > 0)
				cause = &n->path->causes.items[k];
		if (!cause && asleep < MIN_ASLEEP_NS && row->unowned < MIN_UNOWNED_NS)
			continue;

		/* A saving is that of all of a cause, whatever the phase. */
		list_add(arena, &n->boot->causes,
			 { arena_copy(arena, graph_name(g, key->name)), cause_kind_names[key->kind],
			   arena_copy(arena, graph_name(g, key->unit)), row->key.phase, row->time,
			   cause && cause->time == row->time ? cause->saving : UNKNOWN, asleep,
			   cause ? arena_copy(arena, path_cause_text(n->path, cause)) : NULL,
			   row->unowned });
	}

	list_sort(n->boot->causes, compare_causes);
	n->boot->causes.n = MIN(n->boot->causes.n, MAX_ROWS);
}

static void add_reloads(const Graph *g, Arena *arena, BootJobs *jobs)
{
	size_t most = jobs->n + MAX_FOUND_JOBS;
	uint32_t cause = 0;

	for (uint32_t n = 1; n < g->n_nodes; n++) {
		const Node *node = &g->nodes[n];

		if (!graph_role(g, n)->is_manager)
			continue;

		if (cause && node->cause == cause && jobs->n > 0)
			jobs->items[jobs->n - 1].end = graph_boot_time(g, slice_end(&node->slice));
		else if (jobs->n == most || node->cause == g->nodes[node->prev].cause ||
			 !streq(graph_name(g, graph_cause(g, node->cause)->name) ?: "",
				SYSTEMD_RELOAD_CAUSE))
			cause = 0;
		else if ((cause = node->cause))
			list_add(arena, jobs,
				 { JOB_RELOAD, graph_boot_time(g, node->slice.start),
				   graph_boot_time(g, slice_end(&node->slice)), "done", NULL });
	}
}

/* A generator that is a script may end as another program. */
static void add_generators(const Graph *g, Arena *arena, BootJobs *jobs)
{
	const BootActor *actors = g->boot->waits.actors.items;
	size_t most = jobs->n + MAX_FOUND_JOBS;

	FOR_EACH(actor, g->boot->waits.actors) {
		const Role *role = &g->roles[actor - actors];
		const BootActor *last;

		if (jobs->n == most || !role->is_generator || actor->parent < 0 ||
		    g->roles[actor->parent].is_generator)
			continue;

		last = &actors[graph_role(g, g->roles[role->thread].last)->self];
		list_add(arena, jobs,
			 { actor->file, actor->start, known(last->result) ? last->end : UNKNOWN,
			   !known(last->result) ? JOB_RUNNING :
			   last->result == 0	? "done" :
						  "failed",
			   NULL });
	}
}

static void replace_jobs(const Graph *g, Boot *boot)
{
	Arena *arena = &boot->arenas[PART_JOBS];
	BootJobs jobs = {};

	FOR_EACH(job, g->jobs)
		list_add(arena, &jobs, job->is);
	add_generators(g, arena, &jobs);
	add_reloads(g, arena, &jobs);
	jobs_sort(&jobs);
	boot->jobs = jobs;
}

int path_annotate(Path *p, Boot *boot)
{
	CLEANUP(notes_clear)
	Notes n = { p,
		    &p->graph,
		    boot,
		    TABLE_OF(Row),
		    TABLE_OF(UnitRow),
		    calloc(boot->waits.actors.n + 1, sizeof(*n.initcalls)) };

	if (!n.initcalls)
		return -ENOMEM;

	match_initcalls(&n);
	FOR_EACH(unit, boot->units) {
		UnitRow *row = add_row(&n, &n.units, graph_add_name(n.g, unit->name), unit->phase);

		row->unit = unit;
		unit->path = (OnPath){ true, 0, UNKNOWN };
		unit->critical = unit->critical && unit->times.start < boot->wait_span.since;
	}

	add_shares(&n);
	add_slack(&n);
	mark_critical(&n);
	add_causes(&n);
	replace_jobs(n.g, boot);
	return n.g->arena.error ?: boot_error(boot);
}
