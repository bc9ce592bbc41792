/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/lineup.h"

#include <sys/stat.h>

#include "analysis/lineup-fleet.h"
#include "analysis/statistics.h"
#include "base/log.h"
#include "base/pool.h"
#include "store/naming.h"

void lineup_clear(Lineup *l)
{
	catalog_clear(&l->named);
	catalog_clear(&l->earlier);
	arena_clear(&l->arena);
}

bool is_folder(const char *path)
{
	struct stat st;

	return streq(path, BOOTS_DIR) || (stat(path, &st) == 0 && S_ISDIR(st.st_mode));
}

static Entries all_of(Lineup *l, Catalog *catalog)
{
	Entries entries = {};

	FOR_EACH(entry, catalog->entries)
		if (!entry->is_stub)
			list_add(&l->arena, &entries, entry);
	return entries;
}

/* Those that are shown, and not among `ids`. A boot that came twice would count as two that agree. */
static Entries take_new(Lineup *l, Catalog *catalog, Pool *ids)
{
	Entries entries = {};

	FOR_EACH(entry, catalog->entries) {
		uint32_t n = pool_size(ids);

		if (entry->is_kept || entry->is_damaged || entry->is_stub)
			continue;

		l->arena.error = l->arena.error ?: MIN(pool_add(ids, entry->boot_id), 0);
		if (pool_size(ids) > n)
			list_add(&l->arena, &entries, entry);
	}

	return entries;
}

static bool has_many(Entries entries, bool of_kinds)
{
	const CatalogEntry *first = NULL;

	FOR_EACH(item, entries) {
		const CatalogEntry *entry = *item;

		first = first ?: entry->is_kept ? NULL : entry;
		if (!entry->is_kept && (of_kinds ? !streq(entry->kind, first->kind) :
						   !streq(entry->machine, first->machine)))
			return true;
	}

	return false;
}

static size_t count_readable(Catalog *catalog, size_t first)
{
	size_t n = 0;

	for (size_t i = first; i < catalog->entries.n; i++) {
		CatalogEntry *entry = &catalog->entries.items[i];
		CLEANUP(boot_freep) Boot *boot = NULL;

		n += !entry->is_kept && !entry->is_stub &&
		     (entry->was_read_whole ||
		      catalog_read_or_skip(entry, WITH_OWNERS, &boot) == 0);
	}

	return n;
}

typedef struct Naming {
	const char *empty; /* the first folder that has no record */
	bool has_boots; /* some are no paths, or are pipes */
} Naming;

static int add_name(Lineup *l, const char *name, Naming *naming)
{
	size_t first = l->named.entries.n;
	CatalogEntry *entry = NULL;
	int r;

	if (is_folder(name)) {
		r = catalog_add_folder(&l->named, name) ?: catalog_settle(&l->named, first);
		if (r == 0 && count_readable(&l->named, first) == 0)
			naming->empty = naming->empty ?: name;
		return r;
	}

	r = boots_resolve(&l->earlier, l->directory, name, &entry);
	if (r == 0 && entry)
		list_add(&l->named.arena, &l->named.entries, *entry);
	else if (r == 0)
		r = catalog_add_file(&l->named, name);
	if (r < 0 || l->named.arena.error)
		return r ?: log_oom();
	if (!l->named.entries.items[first].has_times)
		return boots_refuse_stub(l->named.entries.items[first].boot_id);

	/* A boot that died is judged only when it is asked for. */
	l->named.entries.items[first].is_stub = false;
	naming->has_boots |= entry || !l->named.entries.items[first].stamp;
	return 0;
}

/* The last boot up to this one that has been recorded, or else this one. */
static CatalogEntry *last_recorded(const Catalog *c, CatalogEntry *from)
{
	for (size_t i = from - c->entries.items + 1; i-- > 0;) {
		CatalogEntry *entry = &c->entries.items[i];

		if (!entry->is_stub && !entry->is_kept && !entry->is_damaged)
			return entry;
	}

	return from;
}

/* In a folder, one whose summary alone can be read gives way to the boot before it. */
static int add_latest(Lineup *l, Subject *s)
{
	for (;; s->has_lost_latest = true) {
		CLEANUP(boot_freep) Boot *boot = NULL;
		CatalogEntry *entry = NULL;
		int r = boots_resolve(&l->earlier, l->directory, "0", &entry);

		if (!entry)
			return r;

		entry = l->directory ? last_recorded(&l->earlier, entry) : entry;
		if (!entry->has_times)
			return boots_refuse_stub(entry->boot_id);
		if (l->directory && catalog_read_or_skip(entry, WITH_OWNERS, &boot) < 0)
			continue;

		s->has_lost_latest |= catalog_has_lost_later(&l->earlier, entry);
		list_add(&l->named.arena, &l->named.entries, *entry);
		if (l->named.arena.error)
			return log_oom();

		l->named.entries.items[l->named.entries.n - 1].is_stub = false;
		return 0;
	}
}

/* Folders alone are one history, a fleet's histories, or else candidates. */
static int add_folders(Lineup *l, char *const *folders, Naming *naming)
{
	int r = 0;

	for (char *const *folder = folders; *folder && r == 0; folder++) {
		size_t n = l->earlier.entries.n;

		r = catalog_add_folder(&l->earlier, *folder);
		if (l->earlier.entries.n == n && folders[1])
			naming->empty = naming->empty ?: *folder;
	}
	r = r ?: catalog_settle(&l->earlier, 0);
	if (r < 0)
		return r;

	l->is_fleet = has_many(all_of(l, &l->earlier), false);
	if (l->is_fleet || !folders[1]) {
		l->earlier.is_open = true;
		l->directory = folders[0];
		return 0;
	}

	l->named = l->earlier;
	l->earlier = (Catalog){};
	(void)count_readable(&l->named, 0);
	return 0;
}

static bool are_folders(char *const *names)
{
	for (char *const *name = names; *name; name++)
		if (!is_folder(*name))
			return false;

	return names[0];
}

static int add_candidates(Lineup *l, const CheckRequest *request, Subject *s, Naming *naming)
{
	int r = 0;

	if (!request->baseline && !request->directory && are_folders(request->boots)) {
		r = add_folders(l, request->boots, naming);
		return r < 0 || l->is_fleet || !l->directory ? r : add_latest(l, s);
	}

	for (char *const *name = request->boots; *name && r == 0; name++)
		r = add_name(l, *name, naming);

	naming->has_boots |= !request->boots[0] || request->directory;
	return request->boots[0] ? r : add_latest(l, s);
}

/* The history has served to find the candidates, which still have their strings in its arena. */
static int open_baseline(Lineup *l, const char *path)
{
	int r;

	l->earlier.entries.n = 0;
	r = is_folder(path) ? catalog_add_folder(&l->earlier, path) :
			      catalog_add_file(&l->earlier, path);
	r = r ?: catalog_settle(&l->earlier, 0);
	if (r < 0)
		return r;

	FOR_EACH(entry, l->earlier.entries)
		if (!entry->is_kept)
			return 0;

	return log_error(-ENOENT, "The baseline %s holds no record that can be read.", path);
}

static int add_subject(Lineup *l, Subject *s, const Naming *naming)
{
	Group group = { .n_machines = 1 };
	int r;

	if (naming->empty || s->candidates.n == 0)
		return log_error(-ENOENT, "%s holds no record that can be read.",
				 naming->empty ?: "That folder");
	if (s->candidates.n > MAX_SIDE)
		return log_error(-E2BIG, "At most %d boots can be judged together.", MAX_SIDE);

	if (!s->has_baseline && !s->budgets_only) {
		r = catalog_open(&l->earlier, l->directory);
		if (r < 0)
			return r;
		subject_place(s, all_of(l, &l->earlier));
	}

	group.kind = s->kind = s->candidates.items[0]->kind;
	list_add(&l->arena, &group.subjects, *s);
	list_add(&l->arena, &l->groups, group);
	return 0;
}

int lineup_open(Lineup *l, const CheckRequest *request)
{
	Subject s = { .has_baseline = request->baseline, .budgets_only = request->budgets_only };
	CLEANUP(pool_clear) Pool ids = {};
	Naming naming = {};
	int r;

	pool_init(&ids);
	l->directory = request->directory;
	r = add_candidates(l, request, &s, &naming);
	if (r == 0 && s.has_baseline)
		r = open_baseline(l, request->baseline);
	if (r < 0)
		return r;

	s.candidates = take_new(l, &l->named, &ids);
	if (s.has_baseline) {
		s.earlier = take_new(l, &l->earlier, &ids);
		l->is_fleet = !naming.has_boots && s.candidates.n > 0 &&
			      (has_many(s.candidates, true) || s.candidates.n > MAX_SIDE ||
			       (s.earlier.n > MAX_SIDE && has_many(s.earlier, false)));
	}

	if (!l->is_fleet)
		r = add_subject(l, &s, &naming);
	else if (s.budgets_only)
		r = log_error(-EINVAL, "--budgets-only is for one machine, and this is a fleet.");
	else if (s.has_baseline)
		lineup_deal_against(l, s.candidates, s.earlier);
	else
		lineup_deal_histories(l, all_of(l, &l->earlier));

	return r ?: l->arena.error ? log_oom() : 0;
}
