/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/sides.h"

#include "analysis/lineup.h"
#include "base/log.h"
#include "base/pool.h"
#include "store/kind.h"
#include "store/naming.h"

/* What a name stands for. */
typedef struct Source {
	const char *name;
	CatalogEntry *stored; /* NULL for a path */
	bool is_folder;
	Catalog catalog;
	Entries usable;
	const char *kind; /* that is compared */
} Source;

typedef struct Sources {
	Catalog history;
	Source of[N_DIFF_SIDES];
} Sources;

static void sources_clear(Sources *sources)
{
	catalog_clear(&sources->history);
	for (int side = 0; side < N_DIFF_SIDES; side++)
		catalog_clear(&sources->of[side].catalog);
}

void sides_clear(Sides *s)
{
	for (int side = 0; side < N_DIFF_SIDES; side++)
		FOR_EACH(boot, s->of[side].boots)
			boot_free(*boot);
	arena_clear(&s->arena);
}

static void take_boot(Sides *s, int side, Boot *boot)
{
	size_t n = s->of[side].boots.n;

	list_add(&s->arena, &s->of[side].boots, boot);
	if (s->of[side].boots.n == n)
		boot_free(boot);
}

static int list_source(Source *source)
{
	Catalog *c = &source->catalog;

	if (source->is_folder)
		return catalog_add_folder(c, source->name) ?: catalog_settle(c, 0);
	if (!source->stored)
		return catalog_add_file(c, source->name);

	list_add(&c->arena, &c->entries, *source->stored);
	return c->arena.error ? log_oom() : 0;
}

/* A boot on both sides would agree with itself. The side that has more gives it up. */
static int find_usable(Sides *s, Source *sources)
{
	int first = sources[AFTER].catalog.entries.n <= sources[BEFORE].catalog.entries.n;
	CLEANUP(pool_clear) Pool ids = {};

	pool_init(&ids);
	for (int i = 0; i < N_DIFF_SIDES; i++) {
		int side = i == 0 ? first : !first;

		FOR_EACH(entry, sources[side].catalog.entries) {
			uint32_t n = pool_size(&ids);

			if (entry->is_kept || entry->is_damaged || entry->is_stub)
				continue;
			if (pool_add(&ids, entry->boot_id) < 0)
				return log_oom();

			if (!entry->finished)
				s->of[side].left_out.unfinished++;
			else if (pool_size(&ids) == n)
				s->of[side].left_out.shared++;
			else
				list_add(&s->arena, &sources[side].usable, entry);
		}
	}

	return 0;
}

typedef struct Kind {
	const char *name;
	size_t n[N_DIFF_SIDES];
} Kind;

/* The side with fewer boots limits what can be told. */
static int compare_kinds(const Kind *a, const Kind *b)
{
	int order = COMPARE(MIN(a->n[BEFORE], a->n[AFTER]), MIN(b->n[BEFORE], b->n[AFTER]));

	return order ?: COMPARE(a->n[BEFORE] + a->n[AFTER], b->n[BEFORE] + b->n[AFTER]);
}

/* Both get the same kind if they have any in common, and otherwise each its most frequent. */
static int choose_kinds(Sides *s, Source *sources)
{
	CLEANUP(pool_clear) Pool names = {};
	LIST(Kind) kinds = {};

	pool_init(&names);
	for (int side = 0; side < N_DIFF_SIDES; side++)
		FOR_EACH(entry, sources[side].usable) {
			int id = pool_add(&names, (*entry)->kind);

			if (id >= 0 && (size_t)id == kinds.n)
				list_add(&s->arena, &kinds, { (*entry)->kind, {} });
			if (id < 0 || (size_t)id >= kinds.n)
				return log_oom();
			kinds.items[id].n[side]++;
		}

	for (int side = 0; side < N_DIFF_SIDES; side++) {
		const Kind *best = NULL;

		FOR_EACH(kind, kinds)
			if (kind->n[side] > 0 && (!best || compare_kinds(kind, best) >= 0))
				best = kind;
		sources[side].kind = best ? best->name : "";
	}

	return 0;
}

static int read_side(Sides *s, int position, Source *source)
{
	DiffSide *side = &s->of[position];
	size_t n = 0;

	FOR_EACH(entry, source->usable)
		n += streq((*entry)->kind, source->kind);
	side->left_out.unlike = source->usable.n - n;

	FOR_EACH(entry, source->usable) {
		Boot *boot = NULL;

		if (!streq((*entry)->kind, source->kind))
			continue;

		if (n-- > MAX_SIDE)
			side->left_out.surplus++;
		else if (catalog_read_or_skip(*entry, WITH_OWNERS, &boot) == 0)
			take_boot(s, position, boot);
	}

	side->left_out.unreadable = catalog_count_skipped(&source->catalog);
	if (s->arena.error)
		return log_oom();
	if (side->boots.n > 0)
		return 0;

	if (side->left_out.shared > 0)
		return log_error(-ENOENT, "%s holds no finished boot that the other side lacks.",
				 source->name);
	return log_error(-ENOENT, "%s holds no finished boot that can be read.", source->name);
}

static int open_many(Sides *s, Source *sources)
{
	int r = list_source(&sources[BEFORE]) ?: list_source(&sources[AFTER]);

	r = r ?: find_usable(s, sources) ?: choose_kinds(s, sources);
	r = r ?: read_side(s, BEFORE, &sources[BEFORE]) ?: read_side(s, AFTER, &sources[AFTER]);
	if (r == 0)
		s->unlike = kinds_differ(&s->arena, sources[BEFORE].kind, sources[AFTER].kind);
	return r;
}

int sides_open(Sides *s, const char *directory, char *const *names)
{
	CLEANUP(sources_clear) Sources sources = {};
	int r = 0;

	for (int side = 0; side < N_DIFF_SIDES && r == 0; side++) {
		Source *source = &sources.of[side];

		source->name = names[side];
		r = boots_resolve(&sources.history, directory, source->name, &source->stored);
		source->is_folder = !source->stored && is_folder(source->name);
		s->has_folder |= source->is_folder;
	}

	if (r == 0 && s->has_folder)
		r = open_many(s, sources.of);

	for (int side = 0; side < N_DIFF_SIDES && r == 0 && !s->has_folder; side++) {
		Boot *boot = NULL;

		r = boots_read(&sources.history, directory, names[side], WITH_OWNERS, &boot);
		if (r != 0)
			break;

		r = boot_is_stub(boot) ? boots_refuse_stub(boot->id) : 0;
		take_boot(s, side, boot);
	}

	return r ?: s->arena.error ? log_oom() : 0;
}
