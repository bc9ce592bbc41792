/* SPDX-License-Identifier: GPL-2.0 */

/*
 * The flight recorder has counts of one moment only, and the history wants those of each slice. So a slice
 * gets the events that were sampled or recorded, and for a count what their samples stand for.
 */

#include "flight/recover.h"

#include "kernel/pmu.h"

/* At the ends of minutes and phases. */
static void add_slices(const Flight *f, int64_t from, int64_t to, HistoryChunk *c)
{
	const int64_t minute = (int64_t)NSEC_PER_MINUTE;

	for (Phase phase = 0; phase <= f->phase; phase++) {
		int64_t last = phase < f->phase ? (int64_t)f->phase_end[phase] - f->last_offset :
						  to;

		for (int64_t end; from < MIN(last, to); from = end) {
			end = MIN((from / minute + 1) * minute, MIN(last, to));
			list_add(&c->arena, &c->slices, { from, end, .phase = phase });
		}
	}
}

static int slice_at(const HistoryChunk *c, int64_t time)
{
	FOR_EACH(slice, c->slices)
		if (time >= slice->start && time < slice->end)
			return (int)(slice - c->slices.items);

	return -1;
}

static int slice_of(const Entry *entry, void *chunk)
{
	return slice_at(chunk, (int64_t)entry->key.address);
}

/* Returns its position. Its counts follow those of the events before it, one for each slice. */
static int add_event(const Flight *f, const PmuEvent *from, uint32_t flags, HistoryChunk *c)
{
	HistoryEvent event = { arena_escape(&c->arena, from->name),
			       arena_escape(&c->arena, from->definition), flags, UNKNOWN };
	int position;

	event.flags |= from->flags & PMU_EVENT_NS ? HISTORY_EVENT_NS : 0;
	event.flags |= pmu_event_is_tracepoint(from) ? HISTORY_EVENT_TRACEPOINT : 0;
	event.flags |= from->flags & PMU_EVENT_NOHZ ? HISTORY_EVENT_NOHZ : 0;
	position = history_chunk_add_event(c, &event);

	for (uint32_t slice = 0; position >= 0 && slice < c->slices.n; slice++) {
		const HistorySlice *time = &c->slices.items[slice];
		HistoryCount count = { slice, .event = position };

		/* The count is the sum of the samples. */
		FOR_EACH(lane, f->lanes)
			if (flight_is_spared(lane, from))
				count.tally.unwatched += time->end - time->start;

		while (count.tally.per_cpu.n < f->kernel->n_cpus && !c->arena.error)
			list_add(&c->arena, &count.tally.per_cpu, 0);
		list_add(&c->arena, &c->counts, count);
	}

	return c->arena.error ?: position;
}

static void count(HistoryChunk *c, int slice, uint64_t cpu, int64_t n)
{
	HistoryTally *tally = &c->counts.items[c->counts.n - c->slices.n + slice].tally;

	tally->count += n;
	if (cpu < tally->per_cpu.n)
		tally->per_cpu.items[cpu] += n;
}

static int add_sampled(Replay *r, const Query *query, HistoryChunk *c)
{
	const PmuEvent *event = &r->flight->by_id[query->event]->is;
	int position = add_event(r->flight, event, HISTORY_EVENT_SAMPLED, c);

	if (position < 0)
		return position;

	for (uint32_t i = 0; i < r->profile->entries.n; i++) {
		Entry entry = profile_entry(r->profile, i);
		int slice = entry.key.event == query->event ? slice_of(&entry, c) : -1;

		if (slice >= 0)
			count(c, slice, entry.key.cpu, (int64_t)entry.weight);
	}

	return history_chunk_add_samples(c, position, r->profile, query, &r->frames, slice_of, c);
}

static int add_recorded(Replay *r, const FlightEvent *event, HistoryChunk *c)
{
	int position = add_event(r->flight, &event->is, HISTORY_EVENT_RECORDED, c);

	FOR_EACH(hit, r->hits.list) {
		int slice = slice_at(c, hit->is.time - r->flight->last_offset);

		if (position < 0 || hit->event != event || slice < 0)
			continue;

		count(c, slice, hit->is.cpu, 1);
		list_add(&c->arena, &c->hits,
			 { slice, position,
			   flight_hit_copy(hit, r->flight->last_offset, &c->arena) });
	}

	return MIN(position, 0) ?: c->arena.error;
}

int flight_make_chunk(Replay *r, const BootDeath *death, int64_t stored_until, HistoryChunk **out)
{
	CLEANUP(history_chunk_freep) HistoryChunk *c = NULL;
	const Flight *f = r->flight;
	int64_t from;
	int error;

	if (!f->kernel || death->damaged > 0 || death->cpus_missed != 0)
		return 0;

	/* After a suspend, a sample that is stored already would seem later by as long as that took. */
	from = stored_until + (stored_until > 0 ? MAX(f->boot_offset - f->last_offset, 0) : 0);
	from = MAX(from, MAX(death->samples_since, death->recorded_since));

	error = history_chunk_new(f->boot_id, &c);
	if (error != 0)
		return error;

	add_slices(f, from, death->time + 1, c);
	if (c->slices.n == 0)
		return c->arena.error;
	if (known(f->realtime))
		list_add(&c->arena, &c->clocks, { from, f->realtime });

	FOR_EACH(query, r->queries)
		error = error ?: add_sampled(r, query, c);
	FOR_EACH(event, f->events)
		if (event->is.id > 0 && pmu_event_is_recorded(&event->is))
			error = error ?: add_recorded(r, event, c);

	if (error == 0)
		*out = TAKE_PTR(c);
	return error;
}
