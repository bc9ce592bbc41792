/* SPDX-License-Identifier: GPL-2.0 */
#include <inttypes.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/stored.h"
#include "model/task-times.h"
#include "render/json.h"

#define DEFAULT_INITCALLS 15
/* On the patched kernel the path begins a moment after the kernel phase does. */
#define MAX_UNSAID_NS 100000000

/* Most initcalls are too short to matter, and most targets and slices take no time at all. */
static size_t default_limit(const PhaseBlame *phase)
{
	size_t n = phase->owners.n;

	if (phase->phase == PHASE_KERNEL)
		return DEFAULT_INITCALLS;

	while (n > 0 && !blamed_matters(&phase->owners.items[n - 1]))
		n--;
	return n;
}

static void add_share(Grid *grid, uint64_t share, const PhaseBlame *phase)
{
	grid_add_amount(grid, share, share > 0);
	grid_add(grid, "%.1f%%",
		 phase->duration > 0 ? 100.0 * (double)share / (double)phase->duration : 0);
}

/* All but its name. */
static void add_share_alone(Grid *grid, uint64_t share, const PhaseBlame *phase)
{
	add_share(grid, share, phase);
	for (size_t column = 2; column < grid->n_columns - 1; column++)
		grid_add(grid, "%s", "");
}

/* The names of systemd's causes begin with their kind, and a device's is its unit's. */
static void add_cause(Grid *grid, const Blamed *owner, const PhaseBlame *phase)
{
	const BootCause *cause = owner->cause;
	bool has_kind = streq(cause->kind, "systemd");
	const char *unit = cause->unit && !streq(cause->unit, cause->name) ? cause->unit : NULL;

	add_share_alone(grid, owner->share, phase);
	grid_add(grid, "* %s%s%s%s%s", has_kind ? "" : cause->kind, has_kind ? "" : " ",
		 cause->name, unit ? ", for " : "", unit ?: "");
}

static void add_task_time(Grid *grid, int64_t ns, bool is_partial)
{
	char text[AMOUNT_SIZE];

	if (is_partial && known(ns))
		grid_add(grid, ">%s", format_ns(text, ns));
	else
		stored_add_amount(grid, ns, true);
}

static void add_owner(Grid *grid, const Boot *boot, const Blamed *owner, const PhaseBlame *phase)
{
	const Times *times = owner->times;
	char mark = owner->critical ? '*' : ' ';
	TaskTimes tasks = { .times = *times };

	if (owner->kind == OWNER_UNIT)
		tasks = task_times_of_unit(boot, phase->phase, owner->name, times);

	add_share(grid, owner->share, phase);
	if (known(phase->path_since))
		stored_add_amount(grid, owner->slack, true);
	if (known(times->start) && !known(times->duration))
		grid_add(grid, "unfinished");
	else
		stored_add_amount(grid, times->duration, true);
	add_task_time(grid, tasks.times.running, tasks.is_partial);
	add_task_time(grid, tasks.times.waiting, tasks.is_partial);
	add_task_time(grid, tasks.times.blocked, tasks.is_partial);

	if (owner->kind != OWNER_MODULE)
		grid_add(grid, "%c %s", mark, owner->name);
	else if (owner->initcall->unit)
		grid_add(grid, "%c module %s, for %s", mark, owner->name, owner->initcall->unit);
	else
		grid_add(grid, "%c module %s", mark, owner->name);
}

static int print_phase(const Boot *boot, const PhaseBlame *phase)
{
	size_t n_columns = known(phase->path_since) ? 8 : 7;
	CLEANUP(grid_clear)
	Grid grid = { .n_columns = n_columns, .left_aligned = 1 << (n_columns - 1) };
	char duration[AMOUNT_SIZE];

	printf("\n%s: %s\n", phase_name(phase->phase), format_ns(duration, phase->duration));

	grid_add_headings(&grid, known(phase->path_since) ? "SHARE % SLACK" : "SHARE %");
	grid_add_headings(&grid, "DURATION RUNNING");
	grid_add(&grid, "WAITING FOR A CPU");
	grid_add(&grid, "ASLEEP");
	grid_add(&grid, "  OWNER");
	FOR_EACH(owner, phase->owners)
		if (owner->cause)
			add_cause(&grid, owner, phase);
		else
			add_owner(&grid, boot, owner, phase);
	if (phase->n_rest > 0) {
		add_share_alone(&grid, phase->rest, phase);
		grid_add(&grid, "  [%zu more]", phase->n_rest);
	}
	add_share_alone(&grid, phase->remainder, phase);
	grid_add(&grid, "  [remainder]");

	return grid_print(&grid);
}

static void print_legend(const Blame *blame)
{
	const PhaseBlame *first = NULL; /* with a path */
	char since[AMOUNT_SIZE];

	FOR_EACH(phase, blame->phases)
		first = first ?: known(phase->path_since) ? phase : NULL;
	if (!first) {
		puts("\n* is on the critical chain. The remainder is time in which no owner was starting;\n"
		     "pevctl profile --phase P shows all that ran. > is a lower bound, and - is unknown.");
		return;
	}

	puts("\nA share is time on the critical path, which pevctl why explains. * marks what the boot waited for.\n"
	     "SLACK is how much later an owner could have been, or - if nothing was seen to wait for it.\n"
	     "The remainder is small causes and unexplained time. > is a lower bound, and - is unknown.");
	if (first->path_since - blame->phases.items->start > MAX_UNSAID_NS)
		printf("The path begins at %s. The time before that is shared among those that were starting.\n",
		       format_ns(since, first->path_since));
}

static int print_blame(const Blame *blame)
{
	const BootFaults *faults = &blame->boot->faults;
	int64_t shutdown = boot_outer_length(blame->boot, OUTER_SHUTDOWN);
	char duration[AMOUNT_SIZE];
	int r = 0;

	stored_print_title("Boot", blame->boot);
	stored_print_power_on(blame->boot);
	FOR_EACH(phase, blame->phases)
		r = r ?: print_phase(blame->boot, phase);
	if (known(shutdown))
		printf("\nshutdown: %s, which pevctl why --shutdown explains\n",
		       format_ns(duration, shutdown));

	print_legend(blame);
	if (faults->initcalls_missed > 0)
		printf("%" PRId64 " initcalls are missing from the record, and so from this.\n",
		       faults->initcalls_missed);
	if (faults->initrd_units_missed > 0)
		printf("When the initramfs's units started is unknown%s.\n",
		       blame->boot->causes.items ? "" : ", so their time is in the remainder");
	return r;
}

int command_blame(const Arguments *args)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	CLEANUP(blame_clear) Blame blame = {};
	PhaseRange range;
	int r = stored_open(args, WITH_OWNERS, &boot, &range) ?: blame_boot(boot, range, &blame);

	if (r != 0)
		return r;

	FOR_EACH(phase, blame.phases)
		if (args->given & ARG_LIMIT)
			blame_limit(phase, args->limit ?: SIZE_MAX);
		else if (!(args->given & ARG_JSON) && default_limit(phase) + 1 < phase->owners.n)
			blame_limit(phase, default_limit(phase));

	return args->given & ARG_JSON ? json_print_new(json_of_blame(&blame)) : print_blame(&blame);
}
