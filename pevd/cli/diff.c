/* SPDX-License-Identifier: GPL-2.0 */
#include <inttypes.h>

#include "base/log.h"
#include "base/progress.h"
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

static void add_name(Grid *grid, const DiffRow *row, const char *name)
{
	char status[16] = "";

	if (row->status != DIFF_CHANGED)
		snprintf(status, sizeof(status), " (%s)", diff_status_name(row->status));

	grid_add(grid, "%s%s%s", name, row->phase == PHASE_INITRD ? " in the initrd" : "", status);
}

static int print_rows(Grid *grid, const DiffOwners *owners)
{
	int r;

	putchar('\n');
	r = grid_print(grid);
	if (owners->n_omitted > 0)
		printf("%zu more changed by less; --limit 0 shows all.\n", owners->n_omitted);
	return r;
}

static int print_causes(const DiffOwners *causes)
{
	CLEANUP(grid_clear) Grid grid = { .n_columns = 7, .left_aligned = 1 << 6 };
	CLEANUP(arena_clear) Arena arena = {};

	if (causes->rows.n == 0) {
		fputs(causes->is_known ? "\nThe causes do not differ.\n" : "", stdout);
		return 0;
	}

	grid_add_headings(&grid, "PATH-BEFORE AFTER CHANGE ASLEEP-BEFORE AFTER CHANGE CAUSE");
	FOR_EACH(row, causes->rows) {
		stored_add_amount(&grid, row->before, true);
		stored_add_amount(&grid, row->after, true);
		add_change(&grid, row->change, true);
		stored_add_amount(&grid, row->asleep_before, true);
		stored_add_amount(&grid, row->asleep_after, true);
		add_change(&grid, row->asleep_change, true);
		add_name(&grid, row,
			 arena_printf(&arena, "%s (%s)%s%s", row->name, row->cause_kind,
				      row->unit ? " in " : "", row->unit ?: ""));
	}

	return arena.error ? log_oom() : print_rows(&grid, causes);
}

static int print_owners(const DiffOwners *owners, OwnerKind kind, bool has_folder)
{
	static const char *const headings[N_DIFF_KINDS] = { "INITCALL", "MODULE", "UNIT" };
	CLEANUP(grid_clear) Grid grid = { .n_columns = 6, .left_aligned = 1 << 5 };

	if (owners->rows.n == 0) {
		if (owners->is_known)
			printf("\nThe %ss do not differ.\n", owner_kind_name(kind));
		else
			printf("\nThe %ss are not compared: one of the %s has none.\n",
			       owner_kind_name(kind), has_folder ? "sides" : "records");
		return 0;
	}

	grid_add_headings(&grid, "BEFORE AFTER CHANGE % RUNNING");
	grid_add(&grid, "%s", headings[kind]);
	FOR_EACH(row, owners->rows) {
		add_amounts(&grid, row, true);
		add_change(&grid, row->running_change, true);
		add_name(&grid, row, row->name);
	}

	return print_rows(&grid, owners);
}

static int print_gaps(UnwatchedList gaps)
{
	CLEANUP(buffer_clear) Buffer text = {};

	verdict_put_gaps(gaps, &text);
	if (text.size > 0)
		fwrite(text.data, 1, text.size, stdout);
	return text.error ? log_oom() : 0;
}

static void print_side(const char *label, const DiffSide *side, int64_t length)
{
	const struct {
		size_t n;
		const char *why;
	} counts[] = {
		{ side->left_out.unlike, "unlike" },
		{ side->left_out.unfinished, "unfinished" },
		{ side->left_out.unreadable, "unreadable" },
		{ side->left_out.shared, "on the other side" },
		{ side->left_out.surplus, "older" },
	};
	char text[AMOUNT_SIZE];
	size_t n = 0;

	printf("%s %zu %s %s", label, side->boots.n,
	       side->boots.n == 1 ? "boot of" : "boots, with a median of", format_ns(text, length));
	for (size_t i = 0; i < ELEMENTSOF(counts); i++)
		if (counts[i].n > 0)
			printf("%s%zu %s", n++ == 0 ? ". Left out: " : ", ", counts[i].n,
			       counts[i].why);
	puts(".");
}

static void print_shift(Shift shift)
{
	char low[AMOUNT_SIZE], high[AMOUNT_SIZE];
	double percent = 100 * SHIFT_CONFIDENCE;

	format_ns(low, llabs(or_zero(shift.low)));
	format_ns(high, llabs(or_zero(shift.high)));

	if (shift.outcome == SHIFT_TOO_FEW)
		printf("So few boots cannot tell a change from noise. Take at least %d on each side.\n",
		       SHIFT_ENOUGH_BOOTS);
	else if (shift.outcome == SHIFT_FASTER)
		printf("The speed-up is real: the boot is faster by %s to %s, with %.0f%% confidence.\n",
		       high, low, percent);
	else if (shift.outcome == SHIFT_SLOWER)
		printf("The slowdown is real: the boot is slower by %s to %s, with %.0f%% confidence.\n",
		       low, high, percent);
	else
		printf("The change is within the noise: from %s faster to %s slower, with %.0f%% confidence.\n",
		       low, high, percent);
}

static void print_title(const Diff *diff)
{
	const DiffRow *whole = &diff->phases.items[diff->phases.n - 1];
	const Sides *sides = diff->sides;

	if (!sides->has_folder) {
		stored_print_title("Before:", side_latest(&sides->of[BEFORE]));
		stored_print_title("After: ", side_latest(&sides->of[AFTER]));
		return;
	}

	print_side("Before:", &sides->of[BEFORE], whole->before);
	print_side("After: ", &sides->of[AFTER], whole->after);
	if (sides->unlike)
		printf("The sides are unlike: the boots after have %s.\n", sides->unlike);

	putchar('\n');
	print_shift(diff->shift);
	puts("The figures below are medians, and are not tested.");
}

static int print_diff(const Diff *diff)
{
	int r;

	print_title(diff);

	puts(diff->changes.n > 0 ? "\nThe systems differ:" : "\nThe systems do not differ.");
	FOR_EACH(change, diff->changes)
		printf("  %s\n", change->text);

	r = print_totals(diff->phases, "PHASE", true);
	r = r ?: print_totals(diff->outer_phases, "PHASE OUTSIDE THE BOOT", true);
	r = r ?: print_totals(diff->counts, "EVENT", false) ?: print_gaps(diff->gaps);
	r = r ?: print_causes(&diff->causes);
	for (OwnerKind kind = 0; kind < N_DIFF_KINDS && r == 0; kind++)
		r = print_owners(&diff->owners[kind], kind, diff->sides->has_folder);

	return r;
}

int command_diff(const Arguments *args)
{
	bool is_default = !(args->given & (ARG_LIMIT | ARG_JSON));
	CLEANUP(sides_clear) Sides sides = {};
	CLEANUP(diff_clear) Diff diff = {};
	CLEANUP(progress_end) Progress progress = {};
	int r;

	if (diff_is_of_spans(args))
		return command_diff_spans(args);
	if (args->given & (ARG_SAMPLES | ARG_BOOT))
		return log_error(
			-EINVAL,
			"--boot, --event, --unit and --cpu are for a diff of two spans; add --since or --last. For two boots, run pevctl diff -1 0.");
	if (!args->names[0] || !args->names[1] || args->names[2])
		return log_error(-EINVAL,
				 "diff takes two boots or folders, as in pevctl diff -1 0.");

	progress_begin(&progress, "Comparing the boots", 0);
	r = sides_open(&sides, args->directory, args->names) ?: diff_sides(&sides, &diff);
	progress_end(&progress);
	if (r != 0)
		return r;

	if (stored_is_outside(args, args->names[0]) && stored_is_outside(args, args->names[1]))
		log_warning(UNUSED_DIRECTORY);

	/* A table that nobody has limited keeps what is new, gone or unfinished, however small. */
	diff_limit(&diff, is_default ? DEFAULT_ROWS : args->limit ?: SIZE_MAX, is_default);
	return args->given & ARG_JSON ? json_print_new(json_of_diff(&diff)) : print_diff(&diff);
}
