/* SPDX-License-Identifier: GPL-2.0 */
#include "render/trace.h"

#include "render/trace-parts.h"

static int64_t earlier(int64_t time, int64_t other)
{
	return known(other) ? MIN(time, other) : time;
}

int64_t trace_offset(const Boot *boot)
{
	int64_t first = earlier(0, boot->wait_span.since);

	FOR_EACH(phase, boot->phases)
		first = earlier(first, phase->start);
	FOR_EACH(call, boot->initcalls)
		first = earlier(first, call->times.start);
	FOR_EACH(unit, boot->units)
		first = earlier(first, unit->times.start);
	FOR_EACH(job, boot->jobs)
		first = earlier(earlier(first, job->start), job->end);
	FOR_EACH(actor, boot->waits.actors)
		first = earlier(earlier(first, actor->start), actor->end);
	FOR_EACH(gap, boot->waits.gaps)
		first = earlier(first, gap->start);

	return -first;
}

static void put_phases(Trace *t)
{
	uint32_t track = perfetto_add_track(&t->out, t->overview, "Phases");

	FOR_EACH(phase, t->boot->phases)
		perfetto_put(&t->out, track, phase->start, phase->end,
			     &(PerfettoEvent){ "phase", .name = phase_name(phase->phase) });
}

static void put_missing(Trace *t, uint32_t *track, int64_t start, int64_t end, const char *name)
{
	*track = *track ?: perfetto_add_track(&t->out, t->overview, "Missing records");
	perfetto_put(&t->out, *track, start, end, &(PerfettoEvent){ "missing", .name = name });
}

static void put_gaps(Trace *t)
{
	const BootWaitSpan *span = &t->boot->wait_span;
	int64_t at = t->path->start;
	uint32_t track = 0;

	if (at < span->since) {
		put_missing(t, &track, at, span->since, "before the waits were recorded");
		at = span->since;
	}
	FOR_EACH(gap, t->boot->waits.gaps) {
		put_missing(t, &track, MAX(gap->start, at), gap->end, "records were lost");
		at = MAX(at, gap->end);
	}
	if (MAX(at, span->until) < boot_end_time(t->boot))
		put_missing(t, &track, MAX(at, span->until), boot_end_time(t->boot),
			    "after the log of waits had ended");
}

int trace_put(const Boot *boot, Path *path, Buffer *out)
{
	Trace t = { .boot = boot, .path = path };
	int r;

	perfetto_init(&t.out, out, trace_offset(boot));
	/* Perfetto hides a track that has no parent among others, and sorts parents by name. */
	t.overview = perfetto_add_track(&t.out, 0, "Boot");
	put_phases(&t);
	if (path) {
		trace_put_steps(&t);
		put_gaps(&t);
	}
	trace_put_owners(&t);
	if (path) {
		trace_put_tasks(&t);
		trace_put_flows(&t);
	}

	r = out->error ?: t.arena.error ?: path ? path->graph.arena.error : 0;
	perfetto_clear(&t.out);
	arena_clear(&t.arena);
	return r;
}
