/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A baseline only ever moves forward. So a retired boot that the check does not need a few dozen
 * boots later is never needed again, and the history is read no further than that.
 */
#include "analysis/retention.h"

#include "analysis/past.h"
#include "base/log.h"
#include "store/kept.h"
#include "store/store.h"

/* Sorting out costs as much for many as for one. So up to one in so many of the history may wait. */
#define WAITING_SHARE 10

typedef enum Need {
	NEED_UNDECIDED,
	NEED_NOTHING,
	NEED_TIMES,
	NEED_STACKS, /* a finding's stack is what has grown since this boot */
} Need;

typedef struct Tidy {
	Catalog catalog;
	size_t baseline_boots;
	Need *needs; /* by entry */
} Tidy;

static void need(Tidy *t, const Past *past, size_t boot, Need what)
{
	Need *known = &t->needs[past->entries[boot] - t->catalog.entries.items];

	*known = MAX(*known, what);
}

static void need_baseline(Tidy *t, const Past *past, const Choice *choice)
{
	for (size_t i = 0; i < choice->sizes.baseline; i++)
		need(t, past, choice->boots[i],
		     i + 1 == choice->sizes.baseline ? NEED_STACKS : NEED_TIMES);
}

static void note_needs(Tidy *t, const Past *past)
{
	static CourseBaseline *const baselines[] = { course_choose_reference, course_choose_best,
						     course_choose_recent };
	const Course *course = &past->course;
	Choice choice;

	for (size_t i = 0; i < ELEMENTSOF(baselines); i++) {
		baselines[i](course, past->n, &choice);
		need_baseline(t, past, &choice);
	}

	/* The last boots may yet turn out to be slow, and are then held against those before them. */
	course_choose(course, past->n - MIN(past->n, (size_t)LONG_RUN), &choice);
	for (size_t i = 0; i < choice.sizes.boots; i++)
		need(t, past, choice.boots[i], NEED_TIMES);

	/* What opened a regression has to open it again. */
	if (course->rise.score > 0) {
		need_baseline(t, past, &course->opening);
		for (size_t i = course->opening.sizes.baseline; i < course->opening.sizes.boots;
		     i++)
			need(t, past, course->opening.boots[i], NEED_TIMES);
	}
}

/* `last` is the position of the kind's last retired boot. */
static int decide_kind(Tidy *t, size_t last)
{
	CatalogEntry *entries = t->catalog.entries.items;
	CLEANUP(past_freep) Past *past = NULL;
	Entries part = {};
	size_t n_later = 0;
	int r;

	for (size_t i = 0; i < t->catalog.entries.n && n_later < t->baseline_boots + LONG_RUN;
	     i++) {
		bool is_like = streq(entries[i].kind, entries[last].kind);

		if (is_like && i <= last)
			t->needs[i] = NEED_NOTHING;
		n_later += is_like && i > last;
		list_add(&t->catalog.arena, &part, &entries[i]);
	}
	if (t->catalog.arena.error)
		return log_oom();

	/* A kind of boot that the history no longer shows is forgotten. */
	if (n_later == 0 || entries[last].is_stub)
		return 0;

	r = past_read(&(Subject){ .kind = entries[last].kind,
				  .earlier = entries_since_accepted(part) },
		      t->baseline_boots, &past);
	if (r == 0)
		note_needs(t, past);
	return r;
}

/* `entry` is NULL if the file is damaged, and has another path if the boot has several copies. */
static int tidy_file(Tidy *t, const char *path, const CatalogEntry *entry)
{
	size_t position = entry ? entry - t->catalog.entries.items : 0;
	int r = entry && t->needs[position] == NEED_UNDECIDED ? decide_kind(t, position) : 0;

	if (r < 0)
		return r;

	/* A copy that the user has made may go at any time, so it does not take this one's place. */
	if (!entry || t->needs[position] == NEED_NOTHING ||
	    (entry->is_kept && !streq(basename(entry->path), basename(path)))) {
		if (unlink(path) < 0 && errno != ENOENT)
			log_warning_errno(negative_errno(), "Cannot remove %s", path);
	} else if (t->needs[position] == NEED_TIMES) {
		(void)kept_shrink(path);
	}

	return 0;
}

static void tidy_clear(Tidy *t)
{
	catalog_clear(&t->catalog);
	free(t->needs);
}

static int tidy(const char *directory, size_t baseline_boots)
{
	CLEANUP(tidy_clear) Tidy t = { .baseline_boots = MIN(baseline_boots, MAX_SIDE) };
	CLEANUP(listing_clear) Listing retired = {};
	char room[PATH_MAX], folder[2 * PATH_MAX];
	int r;

	snprintf(folder, sizeof(folder), "%s/" KEPT_FOLDER, listing_folder(directory, room));
	r = listing_read(folder, &retired) ?: catalog_open(&t.catalog, directory);
	if (r < 0)
		return r;

	t.needs = calloc(t.catalog.entries.n + 1, sizeof(*t.needs));
	if (!t.needs)
		return log_oom();

	for (size_t i = retired.n; r == 0 && i-- > 0;) {
		const char *path = retired.files[i].path;
		StoredName name;

		if (stored_name_parse(path + strlen(folder) + 1, &name))
			r = tidy_file(&t, path, catalog_find(&t.catalog, name.boot_id));
	}

	return r;
}

int retention_store(const char *directory, Boot *boot, Record *record, const Settings *settings)
{
	Pruned pruned = {};
	int r = boots_store(directory, boot, record, settings->max_records,
			    settings->max_history_bytes, &pruned);
	bool is_due = boot->number % MAX(pruned.n_left / WAITING_SHARE, 1) == 0;

	/* The record is safe whatever comes of this, and a later one tries again. */
	if (pruned.n_retired > (is_due ? 0 : 1))
		(void)tidy(directory, settings->baseline_boots);
	return r;
}
