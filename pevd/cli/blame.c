/* SPDX-License-Identifier: GPL-2.0 */
#include "history/blame.h"

#include <inttypes.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/stored.h"

#define DEFAULT_INITCALLS 15

/* Most initcalls are too short to matter, and most targets and slices take no time at all. */
static size_t default_limit(json_object *phase)
{
	static const char *const keys[] = { "share_ns", "critical", "running_ns", "duration_ns",
					    "blocked_ns" };
	json_object *owners = json_get(phase, "owners");

	if (streq(json_string(phase, "name"), phase_name(PHASE_KERNEL)))
		return DEFAULT_INITCALLS;

	for (size_t n = json_length(owners); n > 0; n--)
		for (size_t k = 0; k < ELEMENTSOF(keys); k++)
			if (json_number(json_at(owners, n - 1), keys[k]) > 0)
				return n;

	return 0;
}

static void add_share(Grid *grid, uint64_t share, json_object *phase)
{
	uint64_t whole = json_number(phase, "duration_ns");

	grid_add_amount(grid, share, share > 0);
	grid_add(grid, "%.1f%%", whole > 0 ? 100.0 * (double)share / (double)whole : 0);
}

static void add_unowned(Grid *grid, uint64_t share, json_object *phase, const char *name)
{
	add_share(grid, share, phase);
	for (size_t column = 2; column < grid->n_columns - 1; column++)
		grid_add(grid, "%s", "");
	grid_add(grid, "  %s", name);
}

static void add_owner(Grid *grid, json_object *owner, json_object *phase)
{
	static const char *const times[] = { "running_ns", "waiting_ns", "blocked_ns" };
	const char *name = json_string(owner, "name"), *kind = json_string(owner, "kind");
	char mark = json_number(owner, "critical") ? '*' : ' ';

	if (streq(kind, "rest")) {
		add_unowned(grid, json_number(owner, "share_ns"), phase, name);
		return;
	}

	add_share(grid, json_number(owner, "share_ns"), phase);
	if (json_get(owner, "start_ns") && !json_get(owner, "duration_ns"))
		grid_add(grid, "unfinished");
	else
		stored_add_amount(grid, owner, "duration_ns", true);
	for (size_t i = 0; i < ELEMENTSOF(times); i++)
		stored_add_amount(grid, owner, times[i], true);

	if (!streq(kind, "module"))
		grid_add(grid, "%c %s", mark, name);
	else if (json_get(owner, "unit"))
		grid_add(grid, "%c module %s, for %s", mark, name, json_string(owner, "unit"));
	else
		grid_add(grid, "%c module %s", mark, name);
}

static int print_phase(json_object *phase)
{
	CLEANUP(grid_clear) Grid grid = { .n_columns = 7, .left_aligned = 1 << 6 };
	json_object *owners = json_get(phase, "owners");
	char duration[AMOUNT_SIZE];

	printf("\n%s: %s\n", json_string(phase, "name"),
	       format_ns(duration, json_number(phase, "duration_ns")));

	grid_add_headings(&grid, "SHARE % DURATION RUNNING WAITING BLOCKED");
	grid_add(&grid, "  OWNER");
	for (size_t i = 0; i < json_length(owners); i++)
		add_owner(&grid, json_at(owners, i), phase);
	add_unowned(&grid, json_number(phase, "remainder_ns"), phase, "[remainder]");

	return grid_print(&grid);
}

static int print_blame(const BootRecord *record, json_object *phases)
{
	uint64_t missed = json_number(json_get(record->json, "faults"), "initcalls_missed");
	int r = 0;

	stored_print_title("Boot", record);
	for (size_t i = 0; i < json_length(phases) && r == 0; i++)
		r = print_phase(json_at(phases, i));

	puts("\n* is on the critical chain. The remainder is time in which no owner was starting;\n"
	     "pevctl profile --phase P shows all that ran.");
	if (missed > 0)
		printf("%" PRIu64 " initcalls are missing from the record, and so from this.\n",
		       missed);
	if (json_number(json_get(record->json, "faults"), "initrd_units_missed") > 0)
		puts("When the initramfs's units started is unknown, so their time is in the remainder.");
	return r;
}

int command_blame(const Arguments *args)
{
	CLEANUP(boot_record_freep) BootRecord *record = NULL;
	CLEANUP(json_object_putp) json_object *result = NULL;
	json_object *phases;
	PhaseRange range;
	int r;

	if (args->names[0] && args->names[1])
		return log_error(-EINVAL, "blame takes one boot. To compare two, use pevctl diff.");

	r = stored_open(args, args->names[0], BOOT_RECORD_OWNERS, &record, &range) ?:
		    blame_boot(record, range, &result);
	if (r < 0)
		return r;

	phases = json_get(result, "phases");
	for (size_t i = 0; i < json_length(phases); i++) {
		json_object *phase = json_at(phases, i);

		if (args->given & ARG_LIMIT)
			blame_limit(phase, args->limit ?: SIZE_MAX);
		else if (!(args->given & ARG_JSON) &&
			 default_limit(phase) + 1 < json_length(json_get(phase, "owners")))
			blame_limit(phase, default_limit(phase));
	}

	if (!(args->given & ARG_JSON))
		return print_blame(record, phases);

	json_print(result);
	return 0;
}
