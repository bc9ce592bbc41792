/* SPDX-License-Identifier: GPL-2.0 */
#include "history/counts.h"

#include "history/columns.h"

enum {
	COUNTS_TEXTS,
	COUNTS_LISTS,
	COUNTS_KEYS,
	COUNTS_FAULTS,
	COUNTS_VALUES,
};

/* How a count is given. From the last on, by so many more CPUs than none. */
enum {
	FORM_UNKNOWN,
	FORM_SUM,
};

enum {
	HITS_KEYS,
	HITS_TIMES,
	HITS_NAMES,
	HITS_VALUES,
};

#define MAX_FIELDS 256

static int compare_counts(const void *left, const void *right)
{
	const HistoryCount *a = left, *b = right;

	return COMPARE(a->event, b->event) ?: COMPARE(a->slice, b->slice);
}

static void put_lists(Columns *out, const HistoryChunk *c)
{
	Buffer *lists = &out->at[COUNTS_LISTS];
	int64_t time = c->slices.items[0].start;

	column_put(lists, c->events.n);
	FOR_EACH(event, c->events) {
		column_put_text(&out->at[COUNTS_TEXTS], event->name);
		column_put_text(&out->at[COUNTS_TEXTS], event->definition);
		column_put(lists, event->flags);
		column_put(lists, known(event->total) ? event->total + 1 : 0);
	}

	column_put(lists, c->slices.n);
	FOR_EACH(slice, c->slices) {
		column_put(lists, slice->start - time);
		column_put(lists, slice->end - slice->start);
		column_put(lists, slice->phase << 1 | slice->is_suspended);
		time = slice->end;
	}

	column_put(lists, c->counts.n);
}

static void put_tally(Columns *out, const HistoryTally *t, bool by_cpu)
{
	size_t n = by_cpu && t->per_cpu.n <= HISTORY_MAX_COUNTED_CPUS ? t->per_cpu.n : 0;

	column_put(&out->at[COUNTS_KEYS], known(t->count) ? FORM_SUM + n : FORM_UNKNOWN);
	for (size_t cpu = 0; known(t->count) && cpu < MAX(n, 1U); cpu++)
		column_put(&out->at[COUNTS_VALUES], n > 0 ? t->per_cpu.items[cpu] : t->count);

	column_put(&out->at[COUNTS_FAULTS], t->lost);
	column_put(&out->at[COUNTS_FAULTS], t->unlisted);
	column_put(&out->at[COUNTS_FAULTS], t->unwatched);
}

static int pack_sorted(const HistoryChunk *c, const HistoryCount *counts, bool by_cpu, Buffer *out)
{
	CLEANUP(columns_clear) Columns columns = {};
	uint64_t next = 0;

	put_lists(&columns, c);
	for (const HistoryCount *count = counts; count < counts + c->counts.n; count++) {
		uint64_t cell = (uint64_t)count->event * c->slices.n + count->slice;

		column_put(&columns.at[COUNTS_KEYS], cell - next);
		put_tally(&columns, &count->tally, by_cpu);
		next = cell + 1;
	}

	return columns_pack(&columns, out);
}

int counts_pack(const HistoryChunk *c, Buffer *out)
{
	CLEANUP(freep) HistoryCount *sorted = calloc(c->counts.n + 1, sizeof(*sorted));
	int r;

	if (!sorted)
		return -ENOMEM;

	for (size_t i = 0; i < c->counts.n; i++)
		sorted[i] = c->counts.items[i];
	qsort(sorted, c->counts.n, sizeof(*sorted), compare_counts);

	r = pack_sorted(c, sorted, true, out);
	return r == -E2BIG ? pack_sorted(c, sorted, false, out) : r;
}

static void get_events(ColumnReaders *in, HistoryChunk *c)
{
	Reader *lists = &in->at[COUNTS_LISTS];

	for (size_t n = column_get(lists, HISTORY_MAX_EVENTS); n > 0; n--) {
		HistoryEvent event;

		event.name = arena_copy(&c->arena, column_get_text(&in->at[COUNTS_TEXTS]));
		event.definition = arena_copy(&c->arena, column_get_text(&in->at[COUNTS_TEXTS]));
		event.flags = column_get(lists, UINT32_MAX);
		event.total = (int64_t)column_get(lists, INT64_MAX) - 1;
		event.total = event.total < 0 ? UNKNOWN : event.total;
		list_add(&c->arena, &c->events, event);
	}
}

static int get_slices(Reader *lists, const BlockHeader *header, HistoryChunk *c)
{
	int64_t time = header->start;

	for (size_t n = column_get(lists, HISTORY_MAX_SLICES); n > 0; n--) {
		HistorySlice slice;
		unsigned int kind;

		slice.start = time + (int64_t)column_get(lists, header->end - time);
		time = slice.end =
			slice.start + (int64_t)column_get(lists, header->end - slice.start);
		kind = column_get(lists, PHASE_RUNTIME << 1 | 1);
		slice.phase = kind >> 1;
		slice.is_suspended = kind & 1;
		if (slice.start == slice.end)
			return -EBADMSG;
		list_add(&c->arena, &c->slices, slice);
	}

	c->lacks_rtc = header->lacks_rtc;
	c->is_open = header->firm_end < header->end;
	return c->arena.error ?: time == header->end ? 0 : -EBADMSG;
}

static HistoryTally get_tally(ColumnReaders *in, Arena *arena)
{
	size_t form = column_get(&in->at[COUNTS_KEYS], FORM_SUM + HISTORY_MAX_COUNTED_CPUS);
	HistoryTally t = { .count = form == FORM_UNKNOWN ? UNKNOWN : 0 };
	Reader *values = &in->at[COUNTS_VALUES];

	if (form == FORM_SUM)
		t.count = (int64_t)column_get(values, INT64_MAX);
	if (form > FORM_SUM)
		t.per_cpu.items = arena_take_numbers(arena, form - FORM_SUM);
	while (t.per_cpu.items && t.per_cpu.n < form - FORM_SUM)
		t.count += t.per_cpu.items[t.per_cpu.n++] =
			(int64_t)column_get(values, INT64_MAX - t.count);

	t.lost = (int64_t)column_get(&in->at[COUNTS_FAULTS], INT64_MAX);
	t.unlisted = (int64_t)column_get(&in->at[COUNTS_FAULTS], INT64_MAX);
	t.unwatched = (int64_t)column_get(&in->at[COUNTS_FAULTS], INT64_MAX);
	return t;
}

static int get_counts(ColumnReaders *in, HistoryChunk *c)
{
	size_t n_cells = c->events.n * c->slices.n, next = 0;
	int r = 0;

	for (size_t n = column_get(&in->at[COUNTS_LISTS], n_cells); n > 0 && r == 0; n--) {
		size_t cell = next + column_get_position(&in->at[COUNTS_KEYS], n_cells - next);

		list_add(&c->arena, &c->counts,
			 { cell % c->slices.n, cell / c->slices.n, get_tally(in, &c->arena) });
		next = cell + 1;
		r = c->arena.error ?: column_readers_error(in);
	}

	return r ?: column_readers_error(in);
}

int counts_unpack(Reader part, const BlockHeader *header, const char *boot_id, HistoryChunk **out)
{
	CLEANUP(column_readers_clear) ColumnReaders in = {};
	CLEANUP(history_chunk_freep) HistoryChunk *c = NULL;
	int r = columns_unpack(part, &in) ?: history_chunk_new(boot_id, &c);

	if (r != 0)
		return r;

	get_events(&in, c);
	r = get_slices(&in.at[COUNTS_LISTS], header, c) ?: get_counts(&in, c);
	if (r == 0)
		*out = TAKE_PTR(c);
	return r;
}

int hits_pack(const HistoryChunk *c, Buffer *out)
{
	CLEANUP(columns_clear) Columns columns = {};
	Buffer *keys = &columns.at[HITS_KEYS];
	int64_t time = 0;

	out->size = 0;
	if (c->hits.n == 0)
		return 0;

	column_put(keys, c->hits.n);
	FOR_EACH(item, c->hits) {
		size_t n_fields = MIN(item->hit.fields.n, MAX_FIELDS);

		column_put(keys, item->slice);
		column_put(keys, item->event);
		column_put(keys, item->hit.cpu);
		column_put(keys, n_fields);
		column_put_signed(&columns.at[HITS_TIMES], item->hit.time - time);
		time = item->hit.time;

		for (size_t i = 0; i < n_fields; i++) {
			const BootField *field = &item->hit.fields.items[i];

			column_put(keys, field->value.is_number);
			column_put_text(&columns.at[HITS_NAMES], field->name);
			column_put_text(&columns.at[HITS_VALUES], field->value.text);
		}
	}

	return columns_pack(&columns, out);
}

/* In decimal, of 64 bits with or without a sign, and as JSON would have it. */
static bool is_number(const char *text)
{
	char again[24];

	if (text[0] == '-')
		snprintf(again, sizeof(again), "%lld", strtoll(text, NULL, 10));
	else
		snprintf(again, sizeof(again), "%llu", strtoull(text, NULL, 10));
	return streq(text, again);
}

static void get_fields(ColumnReaders *in, Arena *arena, BootHit *hit)
{
	for (size_t n = column_get(&in->at[HITS_KEYS], MAX_FIELDS); n > 0; n--) {
		bool says_number = column_get(&in->at[HITS_KEYS], 1);
		const char *name = arena_copy(arena, column_get_text(&in->at[HITS_NAMES]));
		const char *text = arena_copy(arena, column_get_text(&in->at[HITS_VALUES]));

		list_add(arena, &hit->fields, { name, { text, says_number && is_number(text) } });
	}
}

int hits_unpack(Reader part, HistoryChunk *c)
{
	CLEANUP(column_readers_clear) ColumnReaders in = {};
	Reader *keys = &in.at[HITS_KEYS];
	uint64_t time = 0;
	int r;

	if (part.left == 0)
		return 0;

	r = columns_unpack(part, &in);
	for (size_t n = r ? 0 : column_get(keys, HISTORY_MAX_CHUNK_HITS); n > 0 && r == 0; n--) {
		HistoryChunkHit item = {};

		item.slice = column_get_position(keys, c->slices.n);
		item.event = column_get_position(keys, c->events.n);
		item.hit.cpu = (int64_t)column_get(keys, UINT32_MAX);
		time += column_get_signed(&in.at[HITS_TIMES]);
		get_fields(&in, &c->arena, &item.hit);
		if (column_readers_error(&in) < 0 || time > HISTORY_MAX_NUMBER)
			return -EBADMSG;

		item.hit.name = c->events.items[item.event].name;
		item.hit.time = (int64_t)time;
		list_add(&c->arena, &c->hits, item);
		r = c->arena.error;
	}

	return r ?: column_readers_error(&in);
}
