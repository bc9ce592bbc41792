/* SPDX-License-Identifier: GPL-2.0 */
#include "check/past.h"

#include "base/log.h"
#include "history/skim.h"

/* Of a history that is too long, the middle is left out. So many are enough for the reference. */
#define FIRST_BOOTS ((size_t)3 * REFERENCE_BOOTS)

int history_of(Catalog *catalog, History *out)
{
	*out = (History){ catalog, calloc(catalog->n + 1, sizeof(*out->entries)), 0 };
	if (!out->entries)
		return log_error(-ENOMEM, "Out of memory.");

	for (; out->n < catalog->n; out->n++)
		out->entries[out->n] = &catalog->entries[out->n];
	return 0;
}

void history_clear(History *history)
{
	free(history->entries);
	*history = (History){};
}

History history_since_accepted(History history)
{
	for (size_t i = history.n; i-- > 0;)
		if (history.entries[i]->is_accepted)
			return (History){ history.catalog, history.entries + i, history.n - i };

	return history;
}

Past *past_free(Past *past)
{
	if (past)
		metrics_free(past->metrics);
	free(past);
	return NULL;
}

static void select_entries(Past *past, History history, const char *kind, size_t room)
{
	for (size_t i = 0; i < history.n; i++) {
		CatalogEntry *entry = history.entries[i];

		if (entry->is_accepted)
			past->accepted = entry;
		if (entry->is_damaged)
			continue;

		if (!streq(catalog_name(history.catalog, entry->kind), kind)) {
			past->n_unlike++;
			past->unlike = entry;
		} else if (!entry->finished) {
			past->n_unfinished++;
		} else {
			past->is_cut = past->n == room;
			if (past->is_cut)
				memmove(past->entries + FIRST_BOOTS,
					past->entries + FIRST_BOOTS + 1,
					(--past->n - FIRST_BOOTS) * sizeof(*past->entries));
			past->entries[past->n++] = entry;
		}
	}
}

/* The owners of a boot take a megabyte, so only one record is in memory at a time. */
static int add_entries(Past *past, Catalog *catalog)
{
	size_t n = past->n;
	int r = 0;

	past->n = 0;
	for (size_t i = 0; i < n && r == 0; i++) {
		CLEANUP(boot_record_freep) BootRecord *record = NULL;
		CatalogEntry *entry = past->entries[i];

		if (boot_record_skim(entry->path, BOOT_RECORD_OWNERS, &record) < 0 &&
		    catalog_read(catalog, entry, BOOT_RECORD_OWNERS, &record) < 0)
			continue;

		r = metrics_add(past->metrics, record);
		past->metrics->records[past->n] = NULL;
		past->entries[past->n++] = entry;
	}

	return r;
}

/* Whether boots may be missing between this one and the one before it. */
static bool has_gap_before(const Past *past, size_t boot)
{
	if (boot == 0)
		return false;

	return (past->is_cut && boot == FIRST_BOOTS) ||
	       (past->entries[boot - 1]->is_kept &&
		past->entries[boot - 1]->number + 1 != past->entries[boot]->number);
}

void past_add_onset(const Past *past, const Choice *choice, uint32_t owner, Measure measure,
		    json_object *finding)
{
	Onset onset = course_onset(&past->course, choice, owner, measure);
	const CatalogEntry *entry;
	json_object *since;

	if (onset.boot >= past->n)
		return;

	entry = past->entries[onset.boot];
	since = json_set(finding, "since", json_object_new_object());
	json_set_string(since, "boot_id", entry->boot_id);
	json_set(since, "realtime_ns",
		 entry->realtime ? json_object_new_int64(entry->realtime) : NULL);
	json_set(since, "or_earlier", json_object_new_boolean(has_gap_before(past, onset.boot)));
	json_set(finding, "drift", json_object_new_boolean(onset.is_gradual));
}

static size_t find_first_gap(const Past *past)
{
	for (size_t boot = 0; boot < past->n; boot++)
		if (has_gap_before(past, boot))
			return boot;

	return 0;
}

int past_read(History history, const char *kind, const Boots *candidates, size_t baseline_boots,
	      Past **out)
{
	CLEANUP(past_freep) Past *past = calloc(1, sizeof(*past));
	int r;

	if (!past)
		return log_error(-ENOMEM, "Out of memory.");

	select_entries(past, history_since_accepted(history), kind, MAX_BOOTS - candidates->n);
	r = metrics_begin(past->n + candidates->n, MAX_BOOTS, &past->metrics) ?:
		    add_entries(past, history.catalog);
	for (size_t i = 0; i < candidates->n && r == 0; i++)
		r = metrics_add(past->metrics, candidates->records[i]);
	if (r < 0)
		return r;

	metrics_finish(past->metrics);
	if (course_follow(&past->course, past->metrics, baseline_boots, find_first_gap(past)) < 0)
		return log_error(-ENOMEM, "Out of memory.");

	*out = TAKE_PTR(past);
	return 0;
}
