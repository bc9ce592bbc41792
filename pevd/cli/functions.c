/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/functions.h"
#include "base/log.h"
#include "cli/ask.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/stored.h"
#include "record/live.h"
#include "render/json.h"

static int fetch_live(const Arguments *args, Arena *arena, BootFunctions *out)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;

	return ask("Functions", &(Arguments){ .phase = args->phase }, &reply) ?:
		       live_read_functions(reply, arena, out);
}

static int fetch_stored(const Arguments *args, Arena *arena, BootFunctions *out)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	PhaseRange phases;
	int r = stored_open(args, WITH_FUNCTIONS, &boot, &phases);

	if (r != 0)
		return r;

	*out = functions_in(arena, boot, phases);
	if (arena->error)
		return log_oom();
	if (out->n > 0)
		return 0;
	if (boot_unavailable(boot, "perf_persistent_graph"))
		return stored_check_event(boot, "perf_persistent_graph") ?: -ENOENT;

	return log_error(
		-ENOENT,
		"No function was timed in that boot. Boot with perf_persistent_graph=GLOB to time some.");
}

static void explain_no_calls(const Arguments *args, BootFunctions functions, json_object *notes)
{
	CLEANUP(json_object_putp) json_object *snapshot = NULL;
	PhaseRange phases = PHASE_RANGE_ALL;

	/* A call is counted in one phase, and can take time in another. */
	FOR_EACH(function, functions)
		if (function->calls > 0 || function->total > 0)
			return;

	if (!stored_is_wanted(args) && ask_snapshot(&snapshot) == 0 &&
	    explain_future_phase(args, snapshot, notes))
		return;

	if (args->phase)
		(void)phase_range_parse(args->phase, &phases);
	explain_set(notes, KEY_EMPTY, "None of the timed functions was called%s.",
		    phase_range_words(phases));
}

static int print_functions(BootFunctions functions)
{
	CLEANUP(grid_clear) Grid grid = { .n_columns = 5, .left_aligned = 1 };

	grid_add_headings(&grid, "FUNCTION CALLS TOTAL SELF SLEEP");
	FOR_EACH(function, functions) {
		grid_add(&grid, "%s", function->name);
		grid_add_amount(&grid, function->calls, false);
		grid_add_amount(&grid, function->total, true);
		grid_add_amount(&grid, function->self, true);
		grid_add_amount(&grid, function->sleep, true);
	}

	return grid_print(&grid);
}

int command_functions(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	CLEANUP(arena_clear) Arena arena = {};
	BootFunctions functions = {};
	int r = (stored_is_wanted(args) ? fetch_stored : fetch_live)(args, &arena, &functions);

	if (r != 0)
		return r;

	functions_sort(functions);
	functions.n = MIN(functions.n, arguments_limit(args, SIZE_MAX));
	if (args->given & ARG_JSON)
		json_set(result, "functions", json_of_functions(functions));
	explain_no_calls(args, functions, result);
	if (args->given & ARG_JSON)
		json_print(result);
	else
		r = print_functions(functions);

	explain_tell(result, NULL);
	return r;
}
