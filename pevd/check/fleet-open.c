/* SPDX-License-Identifier: GPL-2.0 */

/* Learns of each record whose it is, and from that whether the user has named a fleet. */

#include <sys/stat.h>

#include "base/log.h"
#include "check/fleet-parts.h"

typedef struct Census {
	size_t n;
	bool many_machines, many_kinds;
} Census;

Fleet *fleet_free(Fleet *fleet)
{
	if (!fleet)
		return NULL;

	json_object_put(fleet->onsets);
	for (size_t i = 0; i < N_ITEMS(fleet->members, Member); i++)
		json_object_put(ITEMS(fleet->members, Member)[i].json);
	for (size_t i = 0; i < N_ITEMS(fleet->groups, Group); i++) {
		Group *group = ITEMS(fleet->groups, Group) + i;

		json_object_put(group->findings);
		json_object_put(group->budgets);
		json_object_put(group->unconfirmed);
		buffer_clear(&group->sources);
	}

	json_object_put(fleet->gaps);
	budget_uses_clear(&fleet->budget_uses);
	catalog_clear(&fleet->old);
	catalog_clear(&fleet->new);
	pool_clear(&fleet->ids);
	pool_clear(&fleet->kinds);
	pool_clear(&fleet->machines);
	pool_clear(&fleet->names);
	table_clear(&fleet->causes);
	buffer_clear(&fleet->boots);
	buffer_clear(&fleet->members);
	buffer_clear(&fleet->groups);
	buffer_clear(&fleet->hits);
	buffer_clear(&fleet->lots);
	buffer_clear(&fleet->rivals);
	free(fleet);
	return NULL;
}

static Fleet *fleet_new(void)
{
	Fleet *fleet = calloc(1, sizeof(*fleet));

	if (!fleet)
		return NULL;

	pool_init(&fleet->ids);
	pool_init(&fleet->kinds);
	pool_init(&fleet->machines);
	pool_init(&fleet->names);
	fleet->onsets = json_object_new_array();
	fleet->causes = TABLE_OF(Cause);
	return fleet;
}

/* A boot that is on both sides would count as two that agree, so it is taken once. */
static int add_boots(Fleet *fleet, Catalog *catalog, bool is_new)
{
	int r = catalog_settle(catalog);

	for (size_t i = 0; i < catalog->n && r == 0; i++) {
		CatalogEntry *entry = &catalog->entries[i];
		uint32_t n_known = pool_size(&fleet->ids);
		int id, kind, machine;

		if (entry->is_kept && fleet->has_baseline)
			continue;

		id = pool_add(&fleet->ids, entry->boot_id);
		kind = pool_add(&fleet->kinds, catalog_name(catalog, entry->kind));
		machine = pool_add(&fleet->machines, catalog_name(catalog, entry->machine));
		if ((uint32_t)id == n_known)
			buffer_put(&fleet->boots,
				   &(FleetBoot){ .entry = entry,
						 .kind = kind,
						 .machine = machine,
						 .position = i,
						 .is_new = is_new,
						 .finished = entry->finished },
				   sizeof(FleetBoot));
		if (id < 0 || kind < 0 || machine < 0 || fleet->boots.error)
			r = log_error(-ENOMEM, "Out of memory.");
	}

	return r;
}

static bool has_type(const char *path, mode_t type)
{
	struct stat st;

	return stat(path, &st) == 0 && (st.st_mode & S_IFMT) == type;
}

static int add_path(Catalog *catalog, const char *path)
{
	return has_type(path, S_IFDIR) ? catalog_add_folder(catalog, path) :
					 catalog_add_file(catalog, path);
}

static Census census_of(const Fleet *fleet, bool is_new)
{
	const FleetBoot *first = NULL;
	Census census = {};

	for (size_t i = 0; i < N_ITEMS(fleet->boots, FleetBoot); i++) {
		const FleetBoot *boot = ITEMS(fleet->boots, FleetBoot) + i;

		if (boot->entry->is_kept || boot->is_new != is_new)
			continue;

		first = first ?: boot;
		census.n++;
		census.many_machines |= boot->machine != first->machine;
		census.many_kinds |= boot->kind != first->kind;
	}

	return census;
}

static bool is_fleet(const Fleet *fleet)
{
	Census old = census_of(fleet, false), new = census_of(fleet, true);

	if (!fleet->has_baseline)
		return old.many_machines;

	return new.many_kinds || new.n > MAX_SIDE ||
	       (new.n > 0 && old.n > MAX_SIDE &&old.many_machines);
}

/* An offset, an ID and a pipe are single boots, and -D is a single history. */
static bool may_be_fleet(char *const *boots, const char *directory, const char *baseline)
{
	if (!boots[0] || directory ||
	    (baseline && !has_type(baseline, S_IFDIR) && !has_type(baseline, S_IFREG)))
		return false;

	for (; *boots; boots++)
		if (!has_type(*boots, S_IFDIR) &&
		    !(baseline && strpbrk(*boots, "./") && has_type(*boots, S_IFREG)))
			return false;

	return true;
}

int fleet_open(char *const *boots, const char *directory, const char *baseline, Fleet **out)
{
	CLEANUP(fleet_freep) Fleet *fleet = NULL;
	int r = 0;

	if (!may_be_fleet(boots, directory, baseline))
		return 0;

	fleet = fleet_new();
	if (!fleet)
		return log_error(-ENOMEM, "Out of memory.");

	fleet->has_baseline = baseline;
	for (; *boots && r == 0; boots++)
		r = add_path(baseline ? &fleet->new : &fleet->old, *boots);
	if (r == 0 && baseline)
		r = add_path(&fleet->old, baseline);

	/* In this order, a boot that is on both sides is a new one. */
	r = r ?: add_boots(fleet, &fleet->new, true) ?: add_boots(fleet, &fleet->old, false);
	if (r < 0 || !is_fleet(fleet))
		return r;

	catalog_warn(&fleet->new);
	catalog_warn(&fleet->old);
	if (baseline && fleet->old.n == 0)
		return comparison_refuse_baseline(baseline);

	*out = TAKE_PTR(fleet);
	return 0;
}
