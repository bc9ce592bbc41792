/* SPDX-License-Identifier: GPL-2.0 */

/*
 * A baseline only ever moves forward. So a retired boot that the check does not need a few dozen
 * boots later is never needed again, and the history is read no further than that.
 */

#include "base/log.h"
#include "check/past.h"
#include "history/kept.h"

typedef enum Need {
	NEED_UNDECIDED,
	NEED_NOTHING,
	NEED_TIMES,
	NEED_STACKS, /* a finding's stack is what has grown since this boot */
} Need;

typedef struct Tidy {
	History history;
	size_t baseline_boots;
	Need *needs; /* by entry */
} Tidy;

static void need(Tidy *t, const Past *past, size_t boot, Need what)
{
	Need *known = &t->needs[past->entries[boot] - t->history.catalog->entries];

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
	const CatalogEntry *entries = t->history.catalog->entries;
	CLEANUP(past_freep) Past *past = NULL;
	History part = t->history;
	size_t n_later = 0;
	int r;

	for (size_t i = 0; i <= last; i++)
		if (entries[i].kind == entries[last].kind)
			t->needs[i] = NEED_NOTHING;
	for (part.n = last + 1; part.n < t->history.n; part.n++) {
		if (n_later == t->baseline_boots + LONG_RUN)
			break;
		n_later += entries[part.n].kind == entries[last].kind;
	}

	/* A kind of boot that the history no longer shows is forgotten. */
	if (n_later == 0)
		return 0;

	r = past_read(part, catalog_name(part.catalog, entries[last].kind), &(Boots){},
		      t->baseline_boots, &past);
	if (r == 0)
		note_needs(t, past);
	return r;
}

/* Returns whether it is a retired boot of this folder, and not of a subfolder. */
static bool is_retired(const char *path, const char *folder, StoredName *name)
{
	const char *rest = startswith(path, folder) ?: "";

	rest = startswith(rest + strspn(rest, "/"), KEPT_FOLDER "/");
	return rest && stored_name_parse(rest, name);
}

/* `entry` is NULL if the file is damaged, and has another path if the boot has several copies. */
static int tidy_file(Tidy *t, const char *path, const CatalogEntry *entry)
{
	size_t position = entry ? entry - t->history.catalog->entries : 0;
	int r = entry && t->needs[position] == NEED_UNDECIDED ? decide_kind(t, position) : 0;

	if (r < 0)
		return r;

	/* A copy that the user has made may go at any time, so it does not take this one's place. */
	if (!entry || t->needs[position] == NEED_NOTHING ||
	    (entry->is_kept && !streq(entry->path, path))) {
		if (unlink(path) < 0 && errno != ENOENT)
			log_warning_errno(negative_errno(), "Cannot remove %s", path);
	} else if (t->needs[position] == NEED_TIMES) {
		(void)kept_shrink(path);
	}

	return 0;
}

static int tidy(const char *directory, size_t baseline_boots)
{
	CLEANUP(listing_clear) Listing listing = {};
	CLEANUP(catalog_clear) Catalog catalog = {};
	CLEANUP(history_clear) History history = {};
	CLEANUP(freep) Need *needs = NULL;
	char room[PATH_MAX];
	Tidy t;
	int r = listing_read(directory, &listing) ?: catalog_open(&catalog, directory);

	r = r ?: history_of(&catalog, &history);
	if (r < 0)
		return r;

	needs = calloc(catalog.n + 1, sizeof(*needs));
	if (!needs)
		return log_error(-ENOMEM, "Out of memory.");

	t = (Tidy){ history, MIN(baseline_boots, MAX_SIDE), needs };
	for (size_t i = listing.n; r == 0 && i-- > 0;) {
		StoredName name;

		if (is_retired(listing.files[i].path, listing_folder(directory, room), &name))
			r = tidy_file(&t, listing.files[i].path,
				      catalog_find(&catalog, name.boot_id));
	}

	return r;
}

int past_store(const char *directory, json_object *record, const Settings *settings)
{
	int r = boots_store(directory, record, settings->max_records, settings->max_history_bytes);

	/* The record is safe whatever comes of this, and the next one tries again. */
	if (r > 0)
		(void)tidy(directory, settings->baseline_boots);
	return MIN(r, 0);
}
