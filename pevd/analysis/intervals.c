/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/intervals.h"

#include "base/log.h"

#define MINUTES_PER_DAY (24L * 60)

typedef struct Cell {
	struct CellKey {
		uint32_t bucket, unit;
	} key;
	uint64_t weight;
} Cell;

static int64_t choose_length(int64_t whole, size_t limit)
{
	static const int64_t round[] = { 1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720 };
	int64_t least = (whole - 1) / (int64_t)limit / (int64_t)NSEC_PER_MINUTE + 1;

	for (size_t i = 0; i < ELEMENTSOF(round); i++)
		if (round[i] >= least)
			return round[i] * (int64_t)NSEC_PER_MINUTE;

	return ((least - 1) / MINUTES_PER_DAY + 1) * MINUTES_PER_DAY * (int64_t)NSEC_PER_MINUTE;
}

static int compare_units(const void *left, const void *right)
{
	const UnitWeight *a = left, *b = right;

	return COMPARE(b->weight, a->weight) ?: strcmp(a->name, b->name);
}

/* The list still has an interval for each bucket. */
static int add_units(Intervals *t)
{
	CLEANUP(table_clear) Table cells = TABLE_OF(Cell);
	const HistoryAnswer *a = &t->excerpt.answer;

	for (uint32_t i = 0; i < a->profile->entries.n; i++) {
		Entry entry = profile_entry(a->profile, i);
		int id;

		if (!query_matches(&a->query, a->profile, &entry) ||
		    entry.key.minute - 1 >= t->list.n)
			continue;

		id = table_add(&cells, &(struct CellKey){ entry.key.minute - 1, entry.key.unit });
		if (id < 0)
			return id;
		((Cell *)table_at(&cells, id))->weight += entry.weight;
	}

	for (uint32_t i = 0; i < cells.n; i++) {
		const Cell *cell = table_at(&cells, i);
		Interval *interval = &t->list.items[cell->key.bucket];

		interval->weight += cell->weight;
		list_add(&t->arena, &interval->units,
			 { profile_string(a->profile, cell->key.unit), cell->weight });
	}

	FOR_EACH(interval, t->list)
		list_sort(interval->units, compare_units);
	return t->arena.error;
}

int intervals_init(Intervals *t, const Window *w, const HistoryQuestion *question, size_t limit)
{
	HistoryQuestion cut = *question;
	HistorySpan reach;
	size_t n = 0;
	int r;

	*t = (Intervals){};
	if (window_reach(w, &reach)) {
		cut.span = reach;
		cut.bucket_ns = choose_length(reach.to - reach.from,
					      MIN(limit, (size_t)HISTORY_MAX_BUCKETS));
	}

	r = excerpt_init_loosely(&t->excerpt, w, &cut);
	if (r < 0)
		return r;

	FOR_EACH(bucket, t->excerpt.answer.buckets)
		list_add(&t->arena, &t->list, { .bucket = bucket });
	if (t->arena.error || (t->excerpt.sampled && add_units(t) < 0))
		return log_oom();

	FOR_EACH(interval, t->list)
		if (interval->bucket->covered > 0)
			t->list.items[n++] = *interval;
	t->list.n = n;
	return 0;
}

void intervals_clear(Intervals *t)
{
	excerpt_clear(&t->excerpt);
	arena_clear(&t->arena);
}

HistoryRate interval_rate(const Intervals *t, const Interval *interval, const HistorySum *sum)
{
	size_t position = sum - t->excerpt.answer.sums.items;

	return position < interval->bucket->rates.n ? interval->bucket->rates.items[position] :
						      (HistoryRate){ .count = UNKNOWN };
}
