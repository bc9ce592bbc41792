/* SPDX-License-Identifier: GPL-2.0 */
#include <inttypes.h>

#include "analysis/window.h"
#include "base/clock.h"
#include "base/log.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/stored.h"
#include "render/json.h"
#include "store/naming.h"

/* A folder can hold thousands, so only what is shown is kept of each boot. */
typedef struct Row {
	const CatalogEntry *entry;
	int64_t offset, realtime, duration, startup, phases[N_BOOT_PHASES], outer[N_OUTER_PHASES];
	int64_t soft_reboot; /* its number */
	BootEnd end;
	const char *stopped; /* NULL for the running boot */
	const char *mode, *kernel, *kernel_id;
} Row;

typedef struct Overview {
	Catalog catalog;
	LIST(Row) rows;
	Names skipped;
	bool has_outer[N_OUTER_PHASES];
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

	row = (Row){
		.entry = entry,
		.realtime = boot_date(boot),
		.soft_reboot = boot->soft_reboot.number,
		.kernel_id = arena_copy(arena, boot_kernel_id(boot)),
		.duration = boot_is_stub(boot) ? UNKNOWN : boot_duration(boot),
		.startup = boot_startup_time(boot),
		.phases = { UNKNOWN, UNKNOWN, UNKNOWN },
		.end = boot->end,
		.stopped = streq(boot->id, o->running) ? NULL : boot_stop_names[boot->stopped],
		.mode = arena_copy(arena, boot->mode),
		.kernel = arena_copy(arena, boot->system.kernel),
	};
	for (OuterPhase phase = 0; phase < N_OUTER_PHASES; phase++) {
		row.outer[phase] = boot_outer_length(boot, phase);
		o->has_outer[phase] |= known(row.outer[phase]);
	}
	FOR_EACH(phase, boot->phases)
		row.phases[phase->phase] = phase->end - phase->start;
	list_add(arena, &o->rows, row);
}

static int read_rows(Overview *o, const char *directory)
{
	CLEANUP(progress_end) Progress progress = {};
	Arena *arena = &o->catalog.arena;
	int r;

	progress_begin(&progress, "Listing the boots", 0);
	r = boots_check_store(directory) ?: catalog_open(&o->catalog, directory);
	if (r < 0)
		return r;
	if (boots_running_id(o->running) < 0)
		o->running[0] = '\0';

	FOR_EACH(path, o->catalog.unreadable)
		list_add(arena, &o->skipped, arena_escape(arena, *path));
	FOR_EACH(entry, o->catalog.entries)
		if (!entry->is_kept)
			add_entry(o, entry);

	return arena->error ? log_oom() : 0;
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

/* Keeps the boots that started in the span. As in the history, a copy ends with its data. */
static int select_span(Overview *o, const Arguments *args)
{
	int64_t now = (int64_t)clock_now(CLOCK_REALTIME), end = args->directory ? 0 : now;
	size_t n = 0, n_undated = 0;
	HistorySpan span;
	int r = window_parse_times(args->since, args->until, now, &span);

	if (r < 0)
		return r;

	FOR_EACH(row, o->rows)
		end = MAX(end, args->directory ? row->realtime : 0);
	if (args->given & ARG_LAST)
		span.from = MAX(args->until ? span.to : end, 0) -
			    (int64_t)MIN(args->last_ns, (uint64_t)INT64_MAX);

	FOR_EACH(row, o->rows)
		if (!known(row->realtime))
			n_undated++;
		else if (row->realtime >= span.from && row->realtime < span.to)
			o->rows.items[n++] = *row;
	o->rows.n = n;

	if (n_undated > 0)
		log_warning("Boots whose start is unknown are left out: %zu.", n_undated);
	return 0;
}

static void select_latest(Overview *o, size_t limit)
{
	if (o->rows.n <= limit)
		return;

	memmove(o->rows.items, o->rows.items + o->rows.n - limit, limit * sizeof(Row));
	o->rows.n = limit;
}

static bool has_many_hosts(const Overview *o)
{
	const char *host = NULL;

	FOR_EACH(row, o->rows) {
		if (row->entry->is_stub && !row->entry->hostname)
			continue;

		host = host ?: row->entry->hostname ?: "";
		if (!streq(row->entry->hostname ?: "", host))
			return true;
	}

	return false;
}

/* The outer phases come after the total, for they are no part of it. */
static Grid begin_table(const Overview *o, bool hosts)
{
	static const char *const headings[N_OUTER_PHASES] = { "FIRMWARE", "LOADER", "SHUTDOWN" };
	Grid grid = { .n_columns = 7, .left_aligned = 3 << 1 };

	grid_add_headings(&grid, "BOOT ID STARTED KERNEL INITRD USERSPACE TOTAL");
	for (OuterPhase phase = 0; phase < N_OUTER_PHASES; phase++)
		if (o->has_outer[phase]) {
			grid_add_headings(&grid, headings[phase]);
			grid.n_columns++;
		}

	grid_add_headings(&grid, hosts ? "STOPPED HOST RELEASE" : "STOPPED RELEASE");
	grid.left_aligned |= UINT64_C(7) << grid.n_columns;
	grid.n_columns += 2 + hosts;
	return grid;
}

static int print_table(const Overview *o)
{
	bool hosts = has_many_hosts(o);
	CLEANUP(grid_clear) Grid grid = begin_table(o, hosts);

	FOR_EACH(row, o->rows) {
		const char *unfinished = format_unfinished(row->end);
		char date[DATE_SIZE];

		grid_add(&grid, "%" PRId64, row->offset);
		grid_add(&grid, "%s", row->entry->boot_id);
		grid_add(&grid, "%s", format_date(date, row->realtime));
		for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
			stored_add_amount(&grid, row->phases[phase], true);
		stored_add_amount(&grid, row->duration, true);
		for (OuterPhase phase = 0; phase < N_OUTER_PHASES; phase++)
			if (o->has_outer[phase])
				stored_add_amount(&grid, row->outer[phase], true);
		grid_add(&grid, "%s", row->stopped ?: "-");
		if (hosts)
			grid_add(&grid, "%s", row->entry->hostname ?: "-");
		grid_add(&grid, "%s%s%s%s", row->kernel ?: "-",
			 known(row->soft_reboot) ? ", soft reboot" : "", unfinished ? ", " : "",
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
		if (known(row->soft_reboot)) {
			json_object *soft = json_set(item, "soft_reboot", json_object_new_object());

			json_set_string(soft, "kernel_boot_id", row->kernel_id);
			json_set_signed(soft, "number", row->soft_reboot);
		}
		json_set_text(item, "machine_id", row->entry->machine_id);
		json_set_text(item, "hostname", row->entry->hostname);
		json_set_amount(item, "realtime_ns", row->realtime);
		json_set_string(item, "end", boot_end_names[row->end]);
		json_set_text(item, "stopped", row->stopped);
		json_set_text(item, "mode", row->mode);
		json_set_text(item, "kernel", row->kernel);
		json_set_string(item, "path", arena_escape(&o->catalog.arena, row->entry->path));
		json_set_amount(item, "duration_ns", row->duration);
		json_set_amount(item, "startup_ns", row->startup);
		phases = json_set(item, "phases_ns", json_object_new_object());
		for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
			json_add_amount(phases, phase_name(phase), row->phases[phase]);
		for (OuterPhase phase = 0; phase < N_OUTER_PHASES; phase++)
			json_add_amount(phases, outer_phase_names[phase], row->outer[phase]);
	}

	json_set(result, "skipped", json_of_names(o->skipped));
	return json_print_new(result);
}

int command_boots(const Arguments *args)
{
	CLEANUP(overview_clear) Overview o = {};
	int r = read_rows(&o, args->directory);
	bool has_records = o.rows.n > 0;

	if (r < 0)
		return r;

	set_offsets(&o, args->directory);
	r = args->given & ARG_SPAN ? select_span(&o, args) : 0;
	if (r < 0)
		return r;

	select_latest(&o, arguments_limit(args, SIZE_MAX));
	if (args->given & ARG_JSON)
		return print_json(&o);
	if (o.rows.n > 0)
		return print_table(&o);

	if (has_records)
		log_info(
			"No recorded boot started in that span. For the latest boots, use --limit.");
	else
		log_info("%s has no boot records. pevctl record stores the running boot's.",
			 args->directory ?: BOOTS_DIR);
	return 0;
}
