/* SPDX-License-Identifier: GPL-2.0 */
#include "check/comparison.h"

#include <sys/stat.h>

#include "base/log.h"
#include "check/findings.h"
#include "history/kind.h"

void comparison_clear(Comparison *c)
{
	boots_clear(&c->candidates);
	boots_clear(&c->baseline);
	catalog_clear(&c->catalog);
	free(c->unlike);
	free(c->mixed);
	*c = (Comparison){};
}

static bool contains(const Boots *boots, const BootRecord *record)
{
	for (size_t i = 0; i < boots->n; i++)
		if (streq(json_string(boots->records[i]->json, "boot_id"),
			  json_string(record->json, "boot_id")))
			return true;

	return false;
}

static bool is_folder(const char *path)
{
	struct stat st;

	return stat(path, &st) == 0 && S_ISDIR(st.st_mode);
}

/* A boot that is named twice would count as two that agree. */
static int add_candidates(Comparison *c, const char *name)
{
	CLEANUP(boots_clear) Boots found = {};
	BootRecord *record;
	int r;

	if (is_folder(name))
		r = boots_add_path(&found, name, BOOT_RECORD_HEAD);
	else
		r = boots_resolve_in(&c->catalog, c->directory, name, BOOT_RECORD_HEAD, &record) ?:
			    boots_add(&found, record);
	if (r < 0)
		return r;
	if (found.n == 0)
		return log_error(-ENOENT, "%s holds no record that can be read.", name);
	if (c->candidates.n + found.n > MAX_SIDE)
		return log_error(-E2BIG, "At most %d boots can be judged together.", MAX_SIDE);

	c->n_unreadable += found.n_skipped;
	for (size_t i = 0; i < found.n && r >= 0; i++) {
		if (contains(&c->candidates, found.records[i]))
			continue;

		if (c->candidates.n > 0)
			r = kinds_differ(c->candidates.records[0], found.records[i], &c->mixed);
		if (r >= 0)
			r = boots_add(&c->candidates, TAKE_PTR(found.records[i]));
	}

	return MIN(r, 0);
}

static void reverse(Boots *boots)
{
	for (size_t i = 0; i < boots->n / 2; i++) {
		BootRecord *record = boots->records[i];

		boots->records[i] = boots->records[boots->n - 1 - i];
		boots->records[boots->n - 1 - i] = record;
	}
}

int comparison_refuse_baseline(const char *baseline)
{
	return log_error(-ENOENT, "The baseline %s holds no record that can be read.", baseline);
}

/* The last like boots that it has. */
static int take_baseline(Comparison *c, const char *baseline)
{
	CLEANUP(boots_clear) Boots all = {};
	int r = boots_add_path(&all, baseline, BOOT_RECORD_HEAD);

	if (r == 0 && all.n == 0)
		return comparison_refuse_baseline(baseline);

	c->n_unreadable += all.n_skipped;
	for (size_t end = all.n; end-- > 0 && c->baseline.n < MAX_SIDE && r >= 0;) {
		BootRecord *record = all.records[end];

		if (contains(&c->candidates, record))
			continue;

		r = kinds_differ(c->candidates.records[0], record, &c->unlike);
		if (r != 0)
			c->n_unlike++;
		else if (!streq(json_string(record->json, "end"), "finished"))
			c->n_unfinished++;
		else if (boot_record_need(record, BOOT_RECORD_OWNERS) < 0)
			c->n_unreadable++;
		else
			r = boots_add(&c->baseline, TAKE_PTR(all.records[end]));
	}

	reverse(&c->baseline);
	return MIN(r, 0);
}

/* A candidate from elsewhere is taken to follow the whole history. */
static int place_candidates(Comparison *c)
{
	int r = catalog_open(&c->catalog, c->directory);

	if (r < 0)
		return r;

	c->n_earlier = c->catalog.n;
	for (size_t i = 0; i < c->candidates.n; i++) {
		const CatalogEntry *entry = catalog_find(
			&c->catalog, json_string(c->candidates.records[i]->json, "boot_id"));

		if (!entry)
			continue;

		c->looks_back = c->candidates.n <= LOOK_BACK;
		c->n_earlier = MIN(c->n_earlier, (size_t)(entry - c->catalog.entries));
		if (entry->is_accepted) {
			c->accepted = entry;
			c->accepted_is_judged = true;
		}
	}

	return 0;
}

int comparison_select(Comparison *c, char *const *boots, const char *directory,
		      const char *baseline)
{
	int r = 0;

	/* A folder alone is a history, as with -D. */
	if (!baseline && !directory && boots[0] && !boots[1] && is_folder(boots[0]))
		directory = *boots++;

	c->directory = directory;
	c->has_baseline = baseline;
	c->is_latest = !boots[0];
	if (c->is_latest)
		r = add_candidates(c, "0");
	for (; *boots && r == 0; boots++)
		r = add_candidates(c, *boots);

	if (r == 0 && baseline)
		r = take_baseline(c, baseline);
	else if (r == 0 && !c->budgets_only)
		r = place_candidates(c);

	return r;
}
