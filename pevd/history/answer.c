/* SPDX-License-Identifier: GPL-2.0 */
#include "history/answer.h"

#include "history/dates.h"

#define MAX_HIT_BYTES (16 << 20)
#define MAX_STRETCHES (128 << 10)

int answerer_init(Answerer *a, const History *h, const HistoryQuestion *q, HistoryAnswer *out)
{
	uint64_t length = (uint64_t)q->span.to - q->span.from;

	*a = (Answerer){ .history = h, .question = q, .answer = out };
	pool_init(&a->names);
	if (q->bucket_ns == 0)
		return 0;
	if (q->bucket_ns < 0 || q->span.from >= q->span.to || length > INT64_MAX ||
	    (length - 1) / q->bucket_ns >= HISTORY_MAX_BUCKETS)
		return -EINVAL;

	for (uint64_t n = (length - 1) / q->bucket_ns + 1; n > 0; n--)
		list_add(&out->arena, &out->buckets, {});
	return out->arena.error;
}

void answerer_clear(Answerer *a)
{
	pool_clear(&a->names);
}

static void add(int64_t *sum, int64_t number)
{
	*sum = known(*sum) && known(number) ? history_add(*sum, number) : UNKNOWN;
}

static bool has_phase(const HistoryQuestion *q, const HistorySlice *slice)
{
	return slice->phase >= q->phases.first && slice->phase <= q->phases.last;
}

static void add_stretch(Answerer *a, const Block *b, const HistorySlice *slice, int64_t offset)
{
	const Segment *segment = &a->history->segments.items[b->segment];
	HistoryAnswer *out = a->answer;
	HistoryStretch *last = list_last(out->stretches);
	HistoryStretch next = {
		.start = slice->start,
		.end = slice->end,
		.offset = offset,
		.grain = slice->end - slice->start,
		.is_suspended = slice->is_suspended,
		.is_pending = segment->is_pending,
	};

	memcpy(next.boot_id, segment->boot_id, sizeof(next.boot_id));
	if (last && streq(last->boot_id, next.boot_id) && last->end == next.start &&
	    last->offset == offset && last->is_suspended == next.is_suspended &&
	    last->is_pending == next.is_pending && a->last_is_coarse == b->header.is_coarse) {
		last->end = next.end;
		last->grain = MAX(last->grain, next.grain);
	} else {
		list_add(&out->arena, &out->stretches, next);
	}

	a->last_is_coarse = b->header.is_coarse;
}

/* The times are by the span's clock. Returns its position plus 1, or 0 without buckets. */
static uint32_t add_to_bucket(Answerer *a, int64_t from, int64_t to)
{
	const HistoryQuestion *q = a->question;
	int64_t middle = from + (to - from) / 2;
	HistoryBucket *bucket;

	if (q->bucket_ns == 0)
		return 0;

	middle = MAX(q->span.from, MIN(middle, q->span.to - 1));
	bucket = &a->answer->buckets.items[(middle - q->span.from) / q->bucket_ns];
	bucket->from = bucket->covered > 0 ? MIN(bucket->from, from) : from;
	bucket->to = bucket->covered > 0 ? MAX(bucket->to, to) : to;
	add(&bucket->covered, to - from);
	return bucket - a->answer->buckets.items + 1;
}

static SliceFate add_slice(Answerer *a, const Block *b, const HistorySlice *slice)
{
	HistorySpan span = a->question->span;
	int64_t offset, shift;

	if (!block_counts_slice(b, slice) || !has_phase(a->question, slice))
		return (SliceFate){};

	offset = span.boot_id ? dates_offset_at(a->history, b, slice->end - 1) :
				dates_offset_in(a->history, b, slice, span);
	if (span.boot_id ? MAX(slice->start, span.from) >= MIN(slice->end, span.to) :
			   !known(offset))
		return (SliceFate){};

	add_stretch(a, b, slice, offset);
	if (slice->is_suspended)
		return (SliceFate){};

	shift = span.boot_id ? 0 : offset;
	add(&a->answer->covered, slice->end - slice->start);
	return (SliceFate){ true, slice->phase,
			    add_to_bucket(a, slice->start + shift, slice->end + shift) };
}

/* Returns its position. */
static int add_sum(Answerer *a, const HistoryEvent *event)
{
	HistoryAnswer *out = a->answer;
	int position = pool_add(&a->names, event->name);
	HistorySum *sum;

	if (position < 0 || position >= HISTORY_MAX_EVENTS)
		return position < 0 ? position : -E2BIG;
	if (position == (int)out->sums.n)
		list_add(&out->arena, &out->sums,
			 { .event.name = arena_copy(&out->arena, event->name) });
	if (out->arena.error)
		return -ENOMEM;

	sum = &out->sums.items[position];
	if (!sum->event.definition || !streq(sum->event.definition, event->definition)) {
		sum->is_redefined = sum->event.definition;
		sum->event.definition = arena_copy(&out->arena, event->definition);
	}
	/* What any boot in the span lacks, the sum does. */
	sum->event.flags = event->flags | (sum->event.flags & HISTORY_EVENT_NOHZ);
	sum->event.total = UNKNOWN;
	return position;
}

int64_t history_count_on_cpu(const HistoryTally *t, int32_t cpu)
{
	if (cpu < 0)
		return t->count;

	return t->per_cpu.n == 0 ? UNKNOWN : (size_t)cpu < t->per_cpu.n ? t->per_cpu.items[cpu] : 0;
}

static void add_count(Answerer *a, uint32_t position, const HistoryTally *t, int64_t length,
		      uint32_t minute)
{
	HistoryAnswer *out = a->answer;
	HistorySum *sum = &out->sums.items[position];
	HistoryBucket *bucket = minute > 0 ? &out->buckets.items[minute - 1] : NULL;
	HistoryRate *rate;

	history_tally_add(&out->arena, &sum->tally, t, sum->covered == 0);
	add(&sum->covered, length);

	while (bucket && bucket->rates.n <= position && !out->arena.error)
		list_add(&out->arena, &bucket->rates, {});
	if (!bucket || out->arena.error)
		return;

	rate = &bucket->rates.items[position];
	add(&rate->covered, length);
	add(&rate->count, history_count_on_cpu(t, a->question->cpu));
	add(&rate->lost, t->lost);
}

int answerer_add_counts(Answerer *a, const Block *b, const HistoryChunk *c, SliceFate *fates)
{
	uint32_t event = UINT32_MAX;
	int position = 0;

	for (size_t i = 0; i < c->slices.n; i++)
		fates[i] = add_slice(a, b, &c->slices.items[i]);

	FOR_EACH(count, c->counts) {
		const HistorySlice *slice = &c->slices.items[count->slice];

		if (!fates[count->slice].is_wanted)
			continue;

		if (count->event != event)
			position = add_sum(a, &c->events.items[event = count->event]);
		if (position < 0)
			return position;

		add_count(a, position, &count->tally, slice->end - slice->start,
			  fates[count->slice].minute);
	}

	return a->answer->arena.error ?: a->answer->stretches.n > MAX_STRETCHES ? -E2BIG : 0;
}

static bool wants_hit(const HistoryQuestion *q, const BootHit *hit, int64_t wall)
{
	int64_t time = q->span.boot_id ? hit->time : wall;
	const char *const *name = q->hit_events;

	while (name && *name && !streq(*name, hit->name))
		name++;

	return (!name || *name) && (q->cpu < 0 || q->cpu == hit->cpu) && known(time) &&
	       time >= q->span.from && time < q->span.to;
}

static void add_hit(Answerer *a, const HistoryChunk *c, const BootHit *hit, int64_t wall)
{
	HistoryAnswer *out = a->answer;
	size_t before = out->arena.size;
	HistoryHit copy = { .wall = wall };

	if (out->hits.n == HISTORY_MAX_HITS || a->hit_bytes > MAX_HIT_BYTES) {
		const HistorySum *sum = history_sum(out, hit->name);

		if (sum)
			add(&out->sums.items[sum - out->sums.items].tally.unlisted, 1);
		return;
	}

	copy.hit = history_hit_copy(&out->arena, hit);
	copy.hit.name = arena_copy(&out->arena, hit->name);
	copy.boot_id = arena_copy(&out->arena, c->boot_id);
	list_add(&out->arena, &out->hits, copy);
	a->hit_bytes += out->arena.size - before;
}

int answerer_add_hits(Answerer *a, const Block *b, const HistoryChunk *c)
{
	for (size_t i = c->hits.n; i-- > 0;) {
		const HistoryChunkHit *item = &c->hits.items[i];
		const HistorySlice *slice = &c->slices.items[item->slice];
		int64_t offset = dates_offset_at(a->history, b, item->hit.time);
		int64_t wall = known(offset) ? item->hit.time + offset : UNKNOWN;

		if (block_counts_slice(b, slice) && has_phase(a->question, slice) &&
		    wants_hit(a->question, &item->hit, wall))
			add_hit(a, c, &item->hit, wall);
	}

	return a->answer->arena.error;
}

static int compare_stretches(const void *left, const void *right)
{
	const HistoryStretch *a = left, *b = right;

	return COMPARE(a->start + a->offset, b->start + b->offset) ?: COMPARE(a->start, b->start);
}

static int compare_hit_times(const void *left, const void *right)
{
	const HistoryHit *a = left, *b = right;

	return COMPARE(a->hit.time, b->hit.time) ?: strcmp(a->hit.name, b->hit.name);
}

static int compare_hit_dates(const void *left, const void *right)
{
	const HistoryHit *a = left, *b = right;

	return COMPARE(a->wall, b->wall) ?: compare_hit_times(a, b);
}

void answerer_finish(Answerer *a)
{
	HistoryAnswer *out = a->answer;
	bool by_boot = a->question->span.boot_id;

	if (!by_boot)
		list_sort(out->stretches, compare_stretches);
	list_sort(out->hits, by_boot ? compare_hit_times : compare_hit_dates);

	FOR_EACH(stretch, out->stretches) {
		int64_t shift = by_boot ? 0 : stretch->offset;

		if (stretch == out->stretches.items)
			out->query.from_ns = MAX(stretch->start + shift, 0);
		out->query.to_ns = MAX((int64_t)out->query.to_ns, stretch->end + shift);
	}
}

const HistorySum *history_sum(const HistoryAnswer *a, const char *event)
{
	FOR_EACH(sum, a->sums)
		if (streq(sum->event.name, event))
			return sum;

	return NULL;
}
