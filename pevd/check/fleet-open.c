/* SPDX-License-Identifier: GPL-2.0 */

/* Learns of each record whose it is, and from that whether the user has named a fleet. */

#include <sys/stat.h>

#include "base/log.h"
#include "check/fleet-parts.h"
#include "history/listing.h"
#include "history/skim.h"

/* What one comparison takes on each side. */
#define MAX_SIDE (MAX_BOOTS / 2)

typedef struct Census {
	size_t n;
	bool many_machines, many_kinds;
} Census;

Fleet *fleet_free(Fleet *fleet)
{
	if (!fleet)
		return NULL;

	for (size_t i = 0; i < N_ITEMS(fleet->boots, FleetBoot); i++)
		free(ITEMS(fleet->boots, FleetBoot)[i].path);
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
	pool_clear(&fleet->ids);
	pool_clear(&fleet->kinds);
	pool_clear(&fleet->machines);
	pool_clear(&fleet->hostnames);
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
	pool_init(&fleet->hostnames);
	pool_init(&fleet->names);
	fleet->causes = TABLE_OF(Cause);
	return fleet;
}

/* Returns 0 for a copy of a boot that is known, which would count as two that agree. */
static int identify(Fleet *fleet, const BootRecord *record, FleetBoot *boot)
{
	CLEANUP(freep) char *text = comparison_kind_of(record);
	const char *hostname = json_string(record->json, "hostname");
	const char *machine_id = json_string(record->json, "machine_id");
	uint32_t n_known = pool_size(&fleet->ids);
	int id = pool_add(&fleet->ids, json_string(record->json, "boot_id"));
	int kind = text ? pool_add(&fleet->kinds, text) : -ENOMEM;
	int machine = pool_add(&fleet->machines, machine_id[0] ? machine_id : hostname);
	int name = pool_add(&fleet->hostnames, hostname);
	StoredName stored;

	if (id < 0 || kind < 0 || machine < 0 || name < 0)
		return -ENOMEM;

	boot->id = id;
	boot->kind = kind;
	boot->machine = machine;
	boot->hostname = name;
	boot->realtime = json_signed(record->json, "realtime_ns");
	boot->finished = streq(json_string(record->json, "end"), "finished");
	boot->has_stored_name = stored_name_parse(basename(record->path), &stored);
	return (uint32_t)id == n_known;
}

static int add_file(Fleet *fleet, const char *path, bool is_new)
{
	CLEANUP(boot_record_freep) BootRecord *record = NULL;
	FleetBoot boot = { .position = N_ITEMS(fleet->boots, FleetBoot), .is_new = is_new };
	int r = 1;

	if (boot_record_skim(path, BOOT_RECORD_HEAD, &record) == 0)
		r = identify(fleet, record, &boot);
	else
		boot.damaged = true;
	if (r <= 0)
		return r;

	boot.path = strdup(path);
	if (boot.path)
		buffer_put(&fleet->boots, &boot, sizeof(boot));
	if (boot.path && !fleet->boots.error)
		return 0;

	free(boot.path);
	return -ENOMEM;
}

static bool has_type(const char *path, mode_t type)
{
	struct stat st;

	return stat(path, &st) == 0 && (st.st_mode & S_IFMT) == type;
}

static int add_path(Fleet *fleet, const char *path, bool is_new)
{
	CLEANUP(listing_clear) Listing listing = {};
	bool is_folder = has_type(path, S_IFDIR);
	int r = is_folder ? listing_read(path, &listing) : 0;

	if (r < 0)
		return r;

	fleet->n_unreadable += listing.n_skipped;
	if (!is_folder)
		r = add_file(fleet, path, is_new);
	for (size_t i = 0; i < listing.n && r == 0; i++)
		r = add_file(fleet, listing.paths[i], is_new);

	return r < 0 ? log_error(r, "Out of memory.") : 0;
}

static Census census_of(const Fleet *fleet, bool is_new)
{
	const FleetBoot *first = NULL;
	Census census = {};

	for (size_t i = 0; i < N_ITEMS(fleet->boots, FleetBoot); i++) {
		const FleetBoot *boot = ITEMS(fleet->boots, FleetBoot) + i;

		if (boot->damaged || boot->is_new != is_new)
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

	/* First, so that a boot which is on both sides is a new one. */
	fleet->has_baseline = baseline;
	for (; *boots && r == 0; boots++)
		r = add_path(fleet, *boots, fleet->has_baseline);
	if (r == 0 && baseline)
		r = add_path(fleet, baseline, false);

	if (r == 0 && is_fleet(fleet))
		*out = TAKE_PTR(fleet);
	return r;
}
