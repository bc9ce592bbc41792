/* SPDX-License-Identifier: GPL-2.0 */
#include "history/diff.h"

#include <inttypes.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/stored.h"
#include "cli/verdict.h"

#define DEFAULT_ROWS 10

static const struct Section {
	const char *key, *heading;
} sections[] = {
	{ "initcalls", "INITCALL" },
	{ "modules", "MODULE" },
	{ "units", "UNIT" },
};

static bool is_only_changed(json_object *row)
{
	return streq(json_string(row, "status"), "changed");
}

/* A table that nobody has limited keeps what is new, gone or unfinished, however small. */
static void limit_rows(json_object *result, const char *key, const Arguments *args)
{
	bool is_default = !(args->given & (ARG_LIMIT | ARG_JSON));
	size_t limit = is_default ? DEFAULT_ROWS : args->limit ?: SIZE_MAX;
	json_object *rows = json_get(result, key), *kept = rows ? json_object_new_array() : NULL;

	for (size_t i = 0; i < json_length(rows); i++)
		if (i < limit || (is_default && !is_only_changed(json_at(rows, i))))
			json_append(kept, json_object_get(json_at(rows, i)));

	json_set_number(json_get(result, "omitted"), key, json_length(rows) - json_length(kept));
	json_set(result, key, kept);
}

static void add_change(Grid *grid, json_object *row, const char *key, bool is_ns)
{
	int64_t change = json_signed(row, key);
	char text[AMOUNT_SIZE];

	if (!json_get(row, key))
		grid_add(grid, "-");
	else if (change == 0)
		grid_add(grid, "0");
	else if (is_ns)
		grid_add(grid, "%c%s", change < 0 ? '-' : '+', format_ns(text, llabs(change)));
	else
		grid_add(grid, "%+" PRId64, change);
}

/* `keys` are those of the amounts before and after, and of the change. */
static void add_amounts(Grid *grid, json_object *row, const char *const keys[3], bool is_ns)
{
	stored_add_amount(grid, row, keys[0], is_ns);
	stored_add_amount(grid, row, keys[1], is_ns);
	add_change(grid, row, keys[2], is_ns);

	if (json_get(row, keys[2]) && json_number(row, keys[0]) > 0)
		grid_add(grid, "%+.1f%%",
			 100.0 * (double)json_signed(row, keys[2]) /
				 (double)json_number(row, keys[0]));
	else
		grid_add(grid, "-");
}

static const char *const time_keys[] = { "before_ns", "after_ns", "change_ns" };
static const char *const count_keys[] = { "before", "after", "change" };

static int print_totals(json_object *rows, const char *heading, const char *const keys[3])
{
	CLEANUP(grid_clear) Grid grid = { .n_columns = 5, .left_aligned = 1 << 4 };

	if (json_length(rows) == 0)
		return 0;

	grid_add_headings(&grid, "BEFORE AFTER CHANGE %");
	grid_add(&grid, "%s", heading);
	for (size_t i = 0; i < json_length(rows); i++) {
		json_object *row = json_at(rows, i);

		add_amounts(&grid, row, keys,
			    keys == time_keys || streq(json_string(row, "unit"), "ns"));
		grid_add(&grid, "%s", json_string(row, "name"));
	}

	putchar('\n');
	return grid_print(&grid);
}

static int print_owners(json_object *result, const struct Section *section)
{
	CLEANUP(grid_clear) Grid grid = { .n_columns = 6, .left_aligned = 1 << 5 };
	uint64_t omitted = json_number(json_get(result, "omitted"), section->key);
	json_object *rows = json_get(result, section->key);
	int r;

	if (json_length(rows) == 0) {
		printf(rows ? "\nThe %s do not differ.\n" :
			      "\nThe %s are not compared: one of the records has none.\n",
		       section->key);
		return 0;
	}

	grid_add_headings(&grid, "BEFORE AFTER CHANGE % RUNNING");
	grid_add(&grid, "%s", section->heading);
	for (size_t i = 0; i < json_length(rows); i++) {
		json_object *row = json_at(rows, i);
		bool in_initrd = streq(json_string(row, "phase"), phase_name(PHASE_INITRD));
		char status[16] = "";

		if (!is_only_changed(row))
			snprintf(status, sizeof(status), " (%s)", json_string(row, "status"));

		add_amounts(&grid, row, time_keys, true);
		add_change(&grid, row, "running_change_ns", true);
		grid_add(&grid, "%s%s%s", json_string(row, "name"),
			 in_initrd ? " in the initrd" : "", status);
	}

	putchar('\n');
	r = grid_print(&grid);
	if (omitted > 0)
		printf("%" PRIu64 " more changed by less; --limit 0 shows all.\n", omitted);
	return r;
}

static int print_gaps(json_object *gaps)
{
	CLEANUP(buffer_clear) Buffer text = {};

	verdict_put_gaps(gaps, &text);
	if (text.size > 0)
		fwrite(text.data, 1, text.size, stdout);
	return text.error ? log_error(text.error, "Out of memory.") : 0;
}

static int print_diff(const BootRecord *before, const BootRecord *after, json_object *result)
{
	json_object *changes = json_get(result, "changes");
	int r;

	stored_print_title("Before:", before);
	stored_print_title("After: ", after);

	puts(json_length(changes) > 0 ? "\nThe systems differ:" : "\nThe systems do not differ.");
	for (size_t i = 0; i < json_length(changes); i++)
		printf("  %s\n", json_string(json_at(changes, i), "text"));

	r = print_totals(json_get(result, "phases"), "PHASE", time_keys)	  ?:
		    print_totals(json_get(result, "counts"), "EVENT", count_keys) ?:
		    print_gaps(json_get(result, "gaps"));
	for (size_t i = 0; i < ELEMENTSOF(sections) && r == 0; i++)
		r = print_owners(result, &sections[i]);

	return r;
}

int command_diff(const Arguments *args)
{
	CLEANUP(boot_record_freep) BootRecord *before = NULL, *after = NULL;
	CLEANUP(json_object_putp) json_object *result = NULL;
	CLEANUP(catalog_clear) Catalog catalog = {};
	int r;

	if (!args->names[0] || !args->names[1] || args->names[2])
		return log_error(-EINVAL, "diff takes two boots, as in pevctl diff -1 0.");

	r = boots_resolve_in(&catalog, args->directory, args->names[0], BOOT_RECORD_OWNERS,
			     &before);
	if (r == 0)
		r = boots_resolve_in(&catalog, args->directory, args->names[1], BOOT_RECORD_OWNERS,
				     &after);
	if (r == 0)
		r = diff_boots(before, after, &result);
	if (r < 0)
		return r;

	json_set(result, "omitted", json_object_new_object());
	for (size_t i = 0; i < ELEMENTSOF(sections); i++)
		limit_rows(result, sections[i].key, args);

	if (!(args->given & ARG_JSON))
		return print_diff(before, after, result);

	json_print(result);
	return 0;
}
