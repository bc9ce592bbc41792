/* SPDX-License-Identifier: GPL-2.0 */
#include "history/merge.h"

typedef struct Cell {
	struct CellKey {
		uint32_t slice, event;
	} key;
} Cell;

int merger_init(Merger *m, const char *boot_id, int64_t grain)
{
	*m = (Merger){ .grain = grain, .cells = TABLE_OF(Cell) };
	return history_chunk_new(boot_id, &m->chunk);
}

void merger_clear(Merger *m)
{
	m->chunk = history_chunk_free(m->chunk);
	table_clear(&m->cells);
	buffer_clear(&m->fates);
}

bool merger_has_room(const Merger *m, const HistoryChunk *from)
{
	const HistoryChunk *c = m->chunk;

	return c->slices.n + from->slices.n <= HISTORY_MAX_SLICES &&
	       c->events.n + from->events.n <= HISTORY_MAX_EVENTS &&
	       c->clocks.n + from->clocks.n <= HISTORY_MAX_CLOCKS;
}

/* Of too many steps, the last takes the place of those before it. */
static void add_clocks(HistoryChunk *c, const HistoryChunk *from)
{
	FOR_EACH(clock, from->clocks) {
		HistoryClock *last = list_last(c->clocks), next = *clock;

		if (last && last->offset == next.offset)
			continue;
		if (last && clock == from->clocks.items)
			next.since = MAX(last->since, from->slices.items[0].start);
		if (last)
			next.since = MAX(last->since, next.since);

		c->clocks.n -= c->clocks.n == HISTORY_MAX_CLOCKS;
		list_add(&c->arena, &c->clocks, next);
	}
}

static bool can_join(const Merger *m, const HistorySlice *last, const HistorySlice *next)
{
	if (!m->last_joins || last->end != next->start || last->phase != next->phase ||
	    last->is_suspended != next->is_suspended || next->end - last->start > m->grain)
		return false;

	/* A slice is shown under one clock. */
	FOR_EACH(clock, m->chunk->clocks)
		if (clock != m->chunk->clocks.items && clock->since >= last->start &&
		    clock->since < next->end)
			return false;

	return true;
}

static SliceFate add_slice(Merger *m, const HistorySlice *slice, SliceUse use)
{
	HistoryChunk *c = m->chunk;
	HistorySlice *last = list_last(c->slices);

	if (use == SLICE_SKIP)
		return (SliceFate){};

	if (last && use == SLICE_JOIN && can_join(m, last, slice))
		last->end = slice->end;
	else
		list_add(&c->arena, &c->slices, *slice);

	m->last_joins = use == SLICE_JOIN;
	return (SliceFate){ .is_wanted = true, .minute = c->slices.n };
}

static int add_count(Merger *m, struct CellKey key, const HistoryTally *tally)
{
	HistoryChunk *c = m->chunk;
	int position = TABLE_ADD(&m->cells, Cell, &key);
	bool is_first = position == (int)c->counts.n;

	if (is_first)
		list_add(&c->arena, &c->counts, { key.slice, key.event, {} });
	if (position < 0 || c->arena.error)
		return -ENOMEM;

	history_tally_add(&c->arena, &c->counts.items[position].tally, tally, is_first);
	return c->arena.error;
}

int merger_add(Merger *m, const HistoryChunk *from, const uint8_t *uses)
{
	HistoryChunk *c = m->chunk;
	SliceFate *fates;
	int r = 0;

	m->fates.size = 0;
	fates = buffer_extend(&m->fates, from->slices.n * sizeof(*fates));
	if (!fates)
		return -ENOMEM;

	for (size_t i = 0; i < from->events.n; i++) {
		int position = history_chunk_add_event(c, &from->events.items[i]);

		if (position < 0)
			return position;
		c->events.items[position].total = from->events.items[i].total;
		m->events[i] = position + 1;
	}

	c->lacks_rtc |= from->lacks_rtc;
	add_clocks(c, from);
	for (size_t i = 0; i < from->slices.n; i++)
		fates[i] = add_slice(m, &from->slices.items[i], uses[i]);

	FOR_EACH(count, from->counts)
		if (r == 0 && fates[count->slice].is_wanted)
			r = add_count(m,
				      (struct CellKey){ fates[count->slice].minute - 1,
							m->events[count->event] - 1 },
				      &count->tally);

	FOR_EACH(item, from->hits)
		if (fates[item->slice].is_wanted)
			list_add(&c->arena, &c->hits,
				 { fates[item->slice].minute - 1, m->events[item->event] - 1,
				   history_hit_copy(&c->arena, &item->hit) });

	return r ?: c->arena.error;
}

SampleChoice merger_choice(const Merger *m, const HistoryChunk *from)
{
	return (SampleChoice){
		.events = m->events,
		.slices = (const SliceFate *)m->fates.data,
		.n_events = from->events.n,
		.n_slices = from->slices.n,
		.detail = HISTORY_STACKS,
	};
}

int merger_add_samples(Merger *m, const HistoryChunk *from)
{
	CLEANUP(named_copier_clear)
	NamedCopier copier = { .from = from->profile, .to = m->chunk->profile };
	const SliceFate *fates = (const SliceFate *)m->fates.data;

	for (uint32_t i = 0; i < from->profile->entries.n; i++) {
		Entry e = profile_entry(from->profile, i);
		bool is_total = event_is_cpu_total(e.key.event);
		uint16_t event =
			m->events[(is_total ? event_cpu_total(e.key.event) : e.key.event) - 1];
		int stack, task, unit;

		if (!fates[e.key.minute - 1].is_wanted)
			continue;

		stack = named_copy_stack(&copier, e.key.stack);
		task = named_copy_string(&copier, e.key.task);
		unit = named_copy_string(&copier, e.key.unit);
		if (stack < 0 || task < 0 || unit < 0 ||
		    profile_add_entry(copier.to,
				      &(struct EntryKey){
					      .stack = stack,
					      .task = task,
					      .unit = unit,
					      .minute = fates[e.key.minute - 1].minute,
					      .event = is_total ? event_cpu_total(event) : event,
					      .cpu = e.key.cpu,
				      },
				      e.weight, e.samples) < 0)
			return -ENOMEM;
	}

	return 0;
}
