/* SPDX-License-Identifier: GPL-2.0 */
#include <inttypes.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/stored.h"
#include "render/json.h"
#include "render/verdict.h"

#define DEFAULT_ROWS 10

static void add_change(Grid *grid, int64_t change, bool is_ns)
{
	char text[AMOUNT_SIZE];

	if (!known(change))
		grid_add(grid, "-");
	else if (change == 0)
		grid_add(grid, "0");
	else if (is_ns)
		grid_add(grid, "%c%s", change < 0 ? '-' : '+', format_ns(text, llabs(change)));
	else
		grid_add(grid, "%+" PRId64, change);
}

static void add_amounts(Grid *grid, const DiffRow *row, bool is_ns)
{
	stored_add_amount(grid, row->before, is_ns);
	stored_add_amount(grid, row->after, is_ns);
	add_change(grid, row->change, is_ns);

	if (known(row->change) && row->before > 0)
		grid_add(grid, "%+.1f%%", 100.0 * (double)row->change / (double)row->before);
	else
		grid_add(grid, "-");
}

static int print_totals(DiffRows rows, const char *heading, bool are_times)
{
	CLEANUP(grid_clear) Grid grid = { .n_columns = 5, .left_aligned = 1 << 4 };

	if (rows.n == 0)
		return 0;

	grid_add_headings(&grid, "BEFORE AFTER CHANGE %");
	grid_add(&grid, "%s", heading);
	FOR_EACH(row, rows) {
		add_amounts(&grid, row, are_times || streq(row->unit ?: "", "ns"));
		grid_add(&grid, "%s", row->name);
	}

	putchar('\n');
	return grid_print(&grid);
}

static int print_owners(const DiffOwners *owners, OwnerKind kind)
{
	static const char *const headings[N_DIFF_KINDS] = { "INITCALL", "MODULE", "UNIT" };
	CLEANUP(grid_clear) Grid grid = { .n_columns = 6, .left_aligned = 1 << 5 };
	int r;

	if (owners->rows.n == 0) {
		printf(owners->is_known ?
			       "\nThe %ss do not differ.\n" :
			       "\nThe %ss are not compared: one of the records has none.\n",
		       owner_kind_name(kind));
		return 0;
	}

	grid_add_headings(&grid, "BEFORE AFTER CHANGE % RUNNING");
	grid_add(&grid, "%s", headings[kind]);
	FOR_EACH(row, owners->rows) {
		char status[16] = "";

		if (row->status != DIFF_CHANGED)
			snprintf(status, sizeof(status), " (%s)", diff_status_name(row->status));

		add_amounts(&grid, row, true);
		add_change(&grid, row->running_change, true);
		grid_add(&grid, "%s%s%s", row->name,
			 row->phase == PHASE_INITRD ? " in the initrd" : "", status);
	}

	putchar('\n');
	r = grid_print(&grid);
	if (owners->n_omitted > 0)
		printf("%zu more changed by less; --limit 0 shows all.\n", owners->n_omitted);
	return r;
}

static int print_gaps(UnwatchedList gaps)
{
	CLEANUP(buffer_clear) Buffer text = {};

	verdict_put_gaps(gaps, &text);
	if (text.size > 0)
		fwrite(text.data, 1, text.size, stdout);
	return text.error ? log_oom() : 0;
}

static int print_diff(const Diff *diff)
{
	int r;

	stored_print_title("Before:", diff->before);
	stored_print_title("After: ", diff->after);

	puts(diff->changes.n > 0 ? "\nThe systems differ:" : "\nThe systems do not differ.");
	FOR_EACH(change, diff->changes)
		printf("  %s\n", change->text);

	r = print_totals(diff->phases, "PHASE", true);
	r = r ?: print_totals(diff->counts, "EVENT", false) ?: print_gaps(diff->gaps);
	for (OwnerKind kind = 0; kind < N_DIFF_KINDS && r == 0; kind++)
		r = print_owners(&diff->owners[kind], kind);

	return r;
}

int command_diff(const Arguments *args)
{
	bool is_default = !(args->given & (ARG_LIMIT | ARG_JSON));
	CLEANUP(boot_freep) Boot *before = NULL, *after = NULL;
	CLEANUP(catalog_clear) Catalog catalog = {};
	CLEANUP(diff_clear) Diff diff = {};
	int r;

	if (!args->names[0] || !args->names[1] || args->names[2])
		return log_error(-EINVAL, "diff takes two boots, as in pevctl diff -1 0.");

	r = boots_read(&catalog, args->directory, args->names[0], WITH_OWNERS, &before);
	r = r ?: boots_read(&catalog, args->directory, args->names[1], WITH_OWNERS, &after);
	r = r ?: diff_boots(before, after, &diff);
	if (r != 0)
		return r;

	/* A table that nobody has limited keeps what is new, gone or unfinished, however small. */
	diff_limit(&diff, is_default ? DEFAULT_ROWS : args->limit ?: SIZE_MAX, is_default);
	return args->given & ARG_JSON ? json_print_new(json_of_diff(&diff)) : print_diff(&diff);
}
