/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/grid.h"
#include "cli/stored.h"

static const char *const keys[] = { "name", "calls", "total_ns", "self_ns", "sleep_ns", NULL };

static int compare_totals(const void *left, const void *right)
{
	json_object *a = *(json_object *const *)left, *b = *(json_object *const *)right;

	return COMPARE(json_number(b, "total_ns"), json_number(a, "total_ns")) ?:
		       strcmp(json_string(a, "name"), json_string(b, "name"));
}

static int fetch_live(const Arguments *args, json_object **out)
{
	CLEANUP(json_object_putp) json_object *rows = NULL;
	int r = client_call_json("Functions", args, &rows);

	if (r == 0)
		*out = json_name_columns(rows, keys);
	return r;
}

/*
 * Static functions can share a name, and then each has a row in every phase. `rows` keeps them
 * apart by the name and by how often it has come up in the phase.
 */
static void add_phase(json_object *rows, json_object *functions, bool selected)
{
	CLEANUP(json_object_putp) json_object *seen = json_object_new_object();

	for (size_t i = 0; i < json_length(functions); i++) {
		json_object *function = json_at(functions, i), *namesakes, *row;
		const char *name = json_string(function, "name");
		uint64_t nth = json_number(seen, name);

		json_set_number(seen, name, nth + 1);
		namesakes = json_get(rows, name) ?: json_set(rows, name, json_object_new_array());
		row = json_at(namesakes, nth) ?: json_append(namesakes, json_object_new_object());

		json_set_string(row, "name", name);
		for (size_t k = 1; keys[k]; k++)
			json_set_number(row, keys[k],
					json_number(row, keys[k]) +
						(selected ? json_number(function, keys[k]) : 0));
	}
}

static int fetch_stored(const Arguments *args, json_object **out)
{
	CLEANUP(json_object_putp) json_object *rows = json_object_new_object();
	CLEANUP(boot_record_freep) BootRecord *record = NULL;
	PhaseRange phases;
	int r = stored_open(args, args->boot, BOOT_RECORD_ALL, &record, &phases);

	if (r < 0)
		return r;

	for (Phase phase = 0; phase < N_BOOT_PHASES; phase++)
		add_phase(rows, json_get(json_get(record->json, "functions"), phase_name(phase)),
			  phase >= phases.first && phase <= phases.last);

	if (json_object_object_length(rows) == 0) {
		if (json_get(json_get(record->json, "unavailable"), "perf_persistent_graph"))
			return stored_check_event(record, "perf_persistent_graph") ?: -ENOENT;
		return log_error(
			-ENOENT,
			"No function was timed in that boot. Boot with perf_persistent_graph=GLOB to time some.");
	}

	*out = json_object_new_array();
	json_object_object_foreach(rows, name, namesakes) {
		(void)name;
		for (size_t i = 0; i < json_length(namesakes); i++)
			json_append(*out, json_object_get(json_at(namesakes, i)));
	}

	return 0;
}

static void explain_no_calls(const Arguments *args, json_object *functions, json_object *notes)
{
	CLEANUP(json_object_putp) json_object *snapshot = NULL;
	PhaseRange phases = PHASE_RANGE_ALL;

	/* A call is counted in one phase, and can take time in another. */
	for (size_t i = 0; i < json_length(functions); i++)
		if (json_number(json_at(functions, i), "calls") > 0 ||
		    json_number(json_at(functions, i), "total_ns") > 0)
			return;

	if (!stored_is_wanted(args) && client_snapshot(&snapshot) == 0 &&
	    explain_future_phase(args, snapshot, notes))
		return;

	if (args->phase)
		(void)phase_range_parse(args->phase, &phases);
	explain_set(notes, KEY_EMPTY, "None of the timed functions was called%s.",
		    phase_range_words(phases));
}

static int print_functions(json_object *functions)
{
	CLEANUP(grid_clear) Grid grid = { .n_columns = 5, .left_aligned = 1 };

	grid_add_headings(&grid, "FUNCTION CALLS TOTAL SELF SLEEP");
	for (size_t i = 0; i < json_length(functions); i++) {
		json_object *function = json_at(functions, i);

		grid_add(&grid, "%s", json_string(function, "name"));
		for (size_t k = 1; keys[k]; k++)
			grid_add_amount(&grid, json_number(function, keys[k]), k > 1);
	}

	return grid_print(&grid);
}

int command_functions(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	json_object *functions = NULL;
	int r = stored_is_wanted(args) ? fetch_stored(args, &functions) :
					 fetch_live(args, &functions);

	if (r < 0)
		return r;

	json_object_array_sort(json_set(result, "functions", functions), compare_totals);
	explain_no_calls(args, functions, result);
	if (args->given & ARG_JSON)
		json_print(result);
	else
		r = print_functions(functions);

	explain_tell(result, NULL);
	return r;
}
