/* SPDX-License-Identifier: GPL-2.0 */
/* A trace's initcalls and jobs: a track for each module, unit and generator. */
#include "render/trace-parts.h"

typedef struct Lane {
	uint32_t track;
	int64_t end; /* of its last slice */
} Lane;

/* It is left out if nothing is put in it. */
typedef struct Group {
	const char *name;
	uint32_t track;
	Pool names;
	LIST(Lane) lanes; /* by name */
} Group;

static void group_clear(Group *group)
{
	pool_clear(&group->names);
}

static Group group_of(const char *name)
{
	Group group = { .name = name };

	pool_init(&group.names);
	return group;
}

/* One that would overlap the last gets another track of that name. Its end may be unknown. */
static void put_in_group(Trace *t, Group *group, const char *name, int64_t start, int64_t end,
			 const PerfettoEvent *event)
{
	int id = pool_add(&group->names, name);
	Lane *lane;

	t->arena.error = t->arena.error ?: MIN(id, 0);
	if ((size_t)id == group->lanes.n)
		list_add(&t->arena, &group->lanes, { .end = INT64_MAX });
	if (t->arena.error)
		return;

	lane = &group->lanes.items[id];
	group->track = group->track ?: perfetto_add_track(&t->out, 0, group->name);
	if (start < lane->end)
		lane->track = perfetto_add_track(&t->out, group->track, name);

	lane->end = known(end) ? MAX(start, end) : INT64_MAX;
	if (known(end))
		perfetto_put(&t->out, lane->track, start, end, event);
	else
		perfetto_begin(&t->out, lane->track, start, event);
}

static int64_t end_of(const Times *times)
{
	return known(times->duration) ? times->start + times->duration : UNKNOWN;
}

static void put_initcalls(Trace *t)
{
	CLEANUP(group_clear) Group group = group_of("Initcalls");

	FOR_EACH(call, t->boot->initcalls)
		if (known(call->times.start))
			put_in_group(
				t, &group, boot_initcall_module(call) ?: "built in",
				call->times.start, end_of(&call->times),
				&(PerfettoEvent){ "initcall", call->name,
						  .args = { trace_number("result", call->result),
							    { "unit", .text = call->unit } } });
}

/* For a record that has no jobs. */
static void put_units(Trace *t, Group *group)
{
	FOR_EACH(unit, t->boot->units)
		if (known(unit->times.start))
			put_in_group(t, group, unit->name, unit->times.start, end_of(&unit->times),
				     &(PerfettoEvent){ "unit", .name = unit->name });
}

/* One without a start is an instant: at its end, or at the boot's if it was still waiting. */
static void put_job(Trace *t, Group *group, const char *category, const BootJob *job)
{
	int64_t last = known(job->end) ? job->end : boot_end_time(t->boot);

	put_in_group(t, group, basename(job->name), known(job->start) ? job->start : last,
		     known(job->start) ? job->end : last,
		     &(PerfettoEvent){ category, job->name,
				       .args = { { "result", .text = job->result },
						 { "after", .text = job->after } } });
}

static void put_unit_job(Trace *t, Group *units, Group *devices, const BootJob *job)
{
	put_job(t, endswith(job->name, ".device") ? devices : units, "unit", job);
}

static void put_jobs(Trace *t)
{
	CLEANUP(group_clear) Group units = group_of("Units");
	CLEANUP(group_clear) Group devices = group_of("Devices");
	CLEANUP(group_clear) Group own = group_of("Generators and reloads");

	if (t->boot->jobs.n == 0)
		put_units(t, &units);

	/* The graph also has the starts that systemd had forgotten. */
	if (t->path)
		FOR_EACH(job, t->path->graph.jobs)
			put_unit_job(t, &units, &devices, &job->is);

	FOR_EACH(job, t->boot->jobs)
		if (!job_is_unit(job))
			put_job(t, &own, streq(job->name, JOB_RELOAD) ? "reload" : "generator",
				job);
		else if (!t->path)
			put_unit_job(t, &units, &devices, job);
}

void trace_put_owners(Trace *t)
{
	put_initcalls(t);
	put_jobs(t);
}
