/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/stored.h"

/* A folder can hold thousands, so only what is shown is kept of each record. */
static json_object *summarize(const BootRecord *record, const char *path)
{
	static const char *const keys[] = { "boot_id",	   "machine_id", "hostname",
					    "realtime_ns", "end",	 "mode" };
	json_object *boot = json_object_new_object(), *phases;

	json_set_signed(boot, "offset", 0);
	for (size_t i = 0; i < ELEMENTSOF(keys); i++)
		json_set(boot, keys[i], json_object_get(json_get(record->json, keys[i])));
	json_set(boot, "kernel",
		 json_object_get(json_get(json_get(record->json, "system"), "kernel")));
	json_set_string(boot, "path", path);
	json_set_number(boot, "duration_ns", boot_record_duration(record));

	phases = json_set(boot, "phases_ns", json_object_new_object());
	for (Phase p = 0; p < N_BOOT_PHASES; p++) {
		json_object *phase = boot_record_phase(record, p);

		if (phase)
			json_set_number(phases, phase_name(p),
					json_signed(phase, "end_ns") -
						json_signed(phase, "start_ns"));
	}

	return boot;
}

/* With no record, only the path is added. */
static int add_file(const char *path, const BootRecord *record, json_object *list)
{
	CLEANUP(freep) char *text = text_escape(path);

	if (!text)
		return log_error(-ENOMEM, "Out of memory.");

	json_append(list, record ? summarize(record, text) : json_object_new_string(text));
	return 0;
}

/* As boots_resolve() counts. A record after the running boot's has only its place from the first. */
static void set_offsets(json_object *boots, const char *directory)
{
	int64_t n = json_length(boots), zero = directory ? n - 1 : n;
	char running[BOOT_ID_SIZE];

	if (!directory && boots_running_id(running) == 0)
		for (int64_t i = 0; i < n; i++)
			if (streq(json_string(json_at(boots, i), "boot_id"), running))
				zero = i;

	for (int64_t i = 0; i < n; i++)
		json_set_signed(json_at(boots, i), "offset", i <= zero ? i - zero : i + 1);
}

static bool has_many_hosts(json_object *boots)
{
	for (size_t i = 1; i < json_length(boots); i++)
		if (!streq(json_string(json_at(boots, i), "hostname"),
			   json_string(json_at(boots, 0), "hostname")))
			return true;

	return false;
}

static int print_boots(json_object *boots)
{
	bool hosts = has_many_hosts(boots);
	CLEANUP(grid_clear) Grid grid = { .n_columns = 8 + hosts, .left_aligned = 3 << 1 | 3 << 7 };

	grid_add_headings(&grid, "BOOT ID STARTED KERNEL INITRD USERSPACE TOTAL");
	grid_add_headings(&grid, hosts ? "HOST RELEASE" : "RELEASE");
	for (size_t i = 0; i < json_length(boots); i++) {
		json_object *boot = json_at(boots, i);
		const char *unfinished = stored_unfinished(json_string(boot, "end"));
		char date[DATE_SIZE];

		grid_add(&grid, "%s", json_string(boot, "offset"));
		grid_add(&grid, "%s", json_string(boot, "boot_id"));
		grid_add(&grid, "%s", stored_date(date, boot));
		for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
			stored_add_amount(&grid, json_get(boot, "phases_ns"), phase_name(phase),
					  true);
		stored_add_amount(&grid, boot, "duration_ns", true);
		if (hosts)
			grid_add(&grid, "%s",
				 json_object_get_string(json_get(boot, "hostname")) ?: "-");
		grid_add(&grid, "%s%s%s", json_object_get_string(json_get(boot, "kernel")) ?: "-",
			 unfinished ? ", " : "", unfinished ?: "");
	}

	return grid_print(&grid);
}

int command_boots(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	json_object *boots = json_set(result, "boots", json_object_new_array());
	json_object *skipped = json_set(result, "skipped", json_object_new_array());
	CLEANUP(catalog_clear) Catalog catalog = {};
	int r = catalog_open(&catalog, args->directory);

	for (size_t i = 0; i < catalog.n_unreadable && r == 0; i++)
		r = add_file(catalog.unreadable[i], NULL, skipped);
	for (size_t i = 0; i < catalog.n && r == 0; i++) {
		CLEANUP(boot_record_freep) BootRecord *record = NULL;
		CatalogEntry *entry = &catalog.entries[i];

		if (entry->is_kept)
			continue;

		(void)catalog_read(&catalog, entry, BOOT_RECORD_HEAD, &record);
		r = add_file(entry->path, record, record ? boots : skipped);
	}
	if (r < 0)
		return r;

	set_offsets(boots, args->directory);

	if (args->given & ARG_JSON)
		json_print(result);
	else if (json_length(boots) > 0)
		return print_boots(boots);
	else
		log_info("%s has no boot records. pevctl record stores the running boot's.",
			 args->directory ?: BOOTS_DIR);

	return 0;
}
