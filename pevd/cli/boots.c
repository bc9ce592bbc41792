/* SPDX-License-Identifier: GPL-2.0 */
#include <inttypes.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/stored.h"
#include "render/json.h"
#include "store/naming.h"

/* A folder can hold thousands, so only what is shown is kept of each boot. */
typedef struct Row {
	const CatalogEntry *entry;
	int64_t offset, realtime, duration, phases[N_BOOT_PHASES];
	BootEnd end;
	const char *stopped; /* NULL for the running boot */
	const char *mode, *kernel;
} Row;

typedef struct Overview {
	Catalog catalog;
	LIST(Row) rows;
	Names skipped;
	char running[BOOT_ID_SIZE]; /* empty if it is unknown */
} Overview;

static void overview_clear(Overview *o)
{
	catalog_clear(&o->catalog);
}

static void add_entry(Overview *o, CatalogEntry *entry)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	Arena *arena = &o->catalog.arena;
	Row row;

	if (catalog_read_or_skip(entry, WITH_SUMMARY, &boot) < 0) {
		list_add(arena, &o->skipped, arena_escape(arena, entry->path));
		return;
	}

	row = (Row){ entry,
		     0,
		     boot->realtime,
		     boot_is_stub(boot) ? UNKNOWN : boot_duration(boot),
		     { UNKNOWN, UNKNOWN, UNKNOWN },
		     boot->end,
		     streq(boot->id, o->running) ? NULL : boot_stop_names[boot->stopped],
		     arena_copy(arena, boot->mode),
		     arena_copy(arena, boot->system.kernel) };
	FOR_EACH(phase, boot->phases)
		row.phases[phase->phase] = phase->end - phase->start;
	list_add(arena, &o->rows, row);
}

/* As boots_resolve() counts. A record after the running boot's has only its place from the first. */
static void set_offsets(Overview *o, const char *directory)
{
	int64_t n = (int64_t)o->rows.n, zero = directory ? n - 1 : n;

	for (int64_t i = 0; i < n && !directory; i++)
		if (streq(o->rows.items[i].entry->boot_id, o->running))
			zero = i;

	for (int64_t i = 0; i < n; i++)
		o->rows.items[i].offset = i <= zero ? i - zero : i + 1;
}

static int print_table(const Overview *o)
{
	CLEANUP(grid_clear) Grid grid = { .left_aligned = 3 << 1 | 7 << 7 };
	const char *host = NULL;
	bool hosts = false;

	FOR_EACH(row, o->rows) {
		if (row->entry->is_stub && !row->entry->hostname)
			continue;

		host = host ?: row->entry->hostname ?: "";
		hosts |= !streq(row->entry->hostname ?: "", host);
	}

	grid.n_columns = 9 + hosts;
	grid_add_headings(&grid, "BOOT ID STARTED KERNEL INITRD USERSPACE TOTAL STOPPED");
	grid_add_headings(&grid, hosts ? "HOST RELEASE" : "RELEASE");
	FOR_EACH(row, o->rows) {
		const char *unfinished = format_unfinished(row->end);
		char date[DATE_SIZE];

		grid_add(&grid, "%" PRId64, row->offset);
		grid_add(&grid, "%s", row->entry->boot_id);
		grid_add(&grid, "%s", format_date(date, row->realtime));
		for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
			stored_add_amount(&grid, row->phases[phase], true);
		stored_add_amount(&grid, row->duration, true);
		grid_add(&grid, "%s", row->stopped ?: "-");
		if (hosts)
			grid_add(&grid, "%s", row->entry->hostname ?: "-");
		grid_add(&grid, "%s%s%s", row->kernel ?: "-", unfinished ? ", " : "",
			 unfinished ?: "");
	}

	return grid_print(&grid);
}

static int print_json(Overview *o)
{
	json_object *result = json_object_new_object(), *list = json_set_list(result, "boots");

	FOR_EACH(row, o->rows) {
		json_object *item = json_append_object(list), *phases;

		json_set_signed(item, "offset", row->offset);
		json_set_string(item, "boot_id", row->entry->boot_id);
		json_set_text(item, "machine_id", row->entry->machine_id);
		json_set_text(item, "hostname", row->entry->hostname);
		json_set_amount(item, "realtime_ns", row->realtime);
		json_set_string(item, "end", boot_end_names[row->end]);
		json_set_text(item, "stopped", row->stopped);
		json_set_text(item, "mode", row->mode);
		json_set_text(item, "kernel", row->kernel);
		json_set_string(item, "path", arena_escape(&o->catalog.arena, row->entry->path));
		json_set_amount(item, "duration_ns", row->duration);
		phases = json_set(item, "phases_ns", json_object_new_object());
		for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
			json_add_amount(phases, phase_name(phase), row->phases[phase]);
	}

	json_set(result, "skipped", json_of_names(o->skipped));
	return json_print_new(result);
}

int command_boots(const Arguments *args)
{
	CLEANUP(overview_clear) Overview o = {};
	Arena *arena = &o.catalog.arena;
	int r = boots_check_store(args->directory) ?: catalog_open(&o.catalog, args->directory);

	if (r < 0)
		return r;
	if (boots_running_id(o.running) < 0)
		o.running[0] = '\0';

	FOR_EACH(path, o.catalog.unreadable)
		list_add(arena, &o.skipped, arena_escape(arena, *path));
	FOR_EACH(entry, o.catalog.entries)
		if (!entry->is_kept)
			add_entry(&o, entry);
	if (arena->error)
		return log_oom();

	set_offsets(&o, args->directory);
	if (args->given & ARG_JSON)
		return print_json(&o);
	if (o.rows.n > 0)
		return print_table(&o);

	log_info("%s has no boot records. pevctl record stores the running boot's.",
		 args->directory ?: BOOTS_DIR);
	return 0;
}
