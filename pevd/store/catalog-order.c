/* SPDX-License-Identifier: GPL-2.0 */

/*
 * The store's numbers are right even where the clock is not, but only among the boots of one store.
 * So the boots are split into runs in which no number comes twice. Each run keeps the order of its
 * numbers, and the wall clock decides between the runs, and for a boot that has no number.
 */

#include "store/catalog-order.h"

/* A clock that says less has not been set. It is the start of 2020. */
#define FIRST_REAL_TIME (INT64_C(1577836800) * (int64_t)NSEC_PER_SEC)

typedef struct Place {
	CatalogEntry entry;
	int64_t time; /* never before that of an earlier boot of its run */
	size_t tie;
} Place;

typedef int Compare(const CatalogEntry *a, const CatalogEntry *b);

static int compare_nothing(const CatalogEntry *a, const CatalogEntry *b)
{
	(void)a, (void)b;
	return 0;
}

static int compare_machines(const CatalogEntry *a, const CatalogEntry *b)
{
	return strcmp(a->machine, b->machine);
}

static int compare_folders(const CatalogEntry *a, const CatalogEntry *b)
{
	return COMPARE(a->folder_length, b->folder_length) ?:
		       memcmp(a->path, b->path, a->folder_length);
}

static int compare_in_run(const void *left, const void *right, void *split)
{
	const CatalogEntry *a = &((const Place *)left)->entry, *b = &((const Place *)right)->entry;

	return (*(Compare **)split)(a, b) ?: COMPARE(a->number, b->number);
}

static bool has_a_number_twice(const Place *places, size_t n)
{
	for (size_t i = 1; i < n; i++)
		if (places[i].entry.number == places[i - 1].entry.number &&
		    places[i].entry.number != NUMBER_UNKNOWN)
			return true;

	return false;
}

/* Of the boots that follow each other by their numbers: how often the clock says so too. */
typedef struct Clock {
	size_t n_pairs, n_agreeing;
	bool is_doubtful;
} Clock;

static Clock clock_of(const Place *places, size_t n)
{
	Clock clock = {};

	for (size_t i = 0; i < n; i++) {
		const CatalogEntry *entry = &places[i].entry, *before = &places[i - (i > 0)].entry;

		/* Retired boots leave a gap in the numbers, in which the clock may have gone back. */
		clock.is_doubtful |= entry->realtime < FIRST_REAL_TIME || entry->is_kept;
		if (before->number == NUMBER_UNKNOWN || entry->number != before->number + 1)
			continue;

		clock.n_pairs++;
		clock.n_agreeing += entry->realtime / (int64_t)NSEC_PER_SEC >
				    before->realtime / (int64_t)NSEC_PER_SEC + 1;
	}

	return clock;
}

/*
 * A clock that is right wherever that can be told also decides across a gap in the numbers, as after
 * a store was emptied. With one that is not, a boot without a number cannot be placed. It then comes
 * first, so that it is not the one that is judged.
 */
static void bind_run(Place *places, size_t n)
{
	Clock clock = clock_of(places, n);

	if (!clock.is_doubtful && clock.n_agreeing == clock.n_pairs && 2 * clock.n_pairs >= n)
		return;

	for (size_t i = 0; i < n; i++) {
		if (places[i].entry.number == NUMBER_UNKNOWN) {
			if (4 * clock.n_agreeing < 3 * clock.n_pairs)
				places[i].time = INT64_MIN;
		} else if (i > 0 && places[i - 1].entry.number != NUMBER_UNKNOWN &&
			   places[i].time <= places[i - 1].time) {
			places[i].time = places[i - 1].time;
			places[i].tie = places[i - 1].tie;
		}
	}
}

static bool is_dated(const Place *places, size_t n)
{
	for (size_t i = 0; i < n; i++)
		if (places[i].entry.realtime == 0)
			return false;

	return true;
}

static bool numbers_clash(Place *places, size_t n)
{
	Compare *split = compare_nothing;

	qsort_r(places, n, sizeof(*places), compare_in_run, &split);
	return has_a_number_twice(places, n);
}

static void swap_numbers(Place *places, size_t n)
{
	for (size_t i = 0; i < n; i++) {
		int64_t number = places[i].entry.number;

		places[i].entry.number = places[i].entry.named_number;
		places[i].entry.named_number = number;
	}
}

/* Records of several stores may have been put together, and numbered anew by their names. */
static void prefer_names(Place *places, size_t n)
{
	if (!numbers_clash(places, n))
		return;

	swap_numbers(places, n);
	if (numbers_clash(places, n))
		swap_numbers(places, n);
}

/* The folder comes first, since an image may get a new machine ID each time it boots. */
static void find_runs(Place *places, size_t n, size_t depth)
{
	static Compare *splits[] = { compare_nothing, compare_folders, compare_machines };
	bool can_split = depth + 1 < ELEMENTSOF(splits);

	qsort_r(places, n, sizeof(*places), compare_in_run, &splits[depth]);
	for (size_t i = 0, end = 0; i < n; i = end) {
		while (end < n && splits[depth](&places[i].entry, &places[end].entry) == 0)
			end++;

		/* A store that was emptied begins at 1 again, and then only the clock can tell. */
		if (has_a_number_twice(places + i, end - i) && can_split)
			find_runs(places + i, end - i, depth + 1);
		else if (!has_a_number_twice(places + i, end - i) || !is_dated(places + i, end - i))
			bind_run(places + i, end - i);
	}
}

static int compare_places(const void *left, const void *right)
{
	const Place *a = left, *b = right;
	int order = COMPARE(a->time, b->time) ?: COMPARE(a->tie, b->tie);

	order = order ?: COMPARE(a->entry.number, b->entry.number);
	return order ?: COMPARE(a->entry.position, b->entry.position);
}

static int compare_positions(const void *left, const void *right)
{
	return COMPARE(((const CatalogEntry *)left)->position,
		       ((const CatalogEntry *)right)->position);
}

int catalog_order(CatalogEntry *entries, size_t n)
{
	CLEANUP(freep) Place *places = calloc(n + 1, sizeof(*places));

	if (!places)
		return -ENOMEM;

	/* A boot that has neither a number nor a time stays where its path puts it. */
	qsort(entries, n, sizeof(*entries), compare_positions);
	for (size_t i = 0; i < n; i++) {
		places[i] = (Place){ entries[i], entries[i].realtime, entries[i].position };
		if (i > 0 && entries[i].realtime == 0 && entries[i].number == NUMBER_UNKNOWN)
			places[i].time = places[i - 1].time;
	}

	prefer_names(places, n);
	find_runs(places, n, 0);
	qsort(places, n, sizeof(*places), compare_places);
	for (size_t i = 0; i < n; i++)
		entries[i] = places[i].entry;

	return 0;
}
