/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/grid.h"

static int compare_totals(const void *left, const void *right)
{
	json_object *a = *(json_object *const *)left, *b = *(json_object *const *)right;

	return COMPARE(json_number(b, "total_ns"), json_number(a, "total_ns")) ?:
		       strcmp(json_string(a, "name"), json_string(b, "name"));
}

int command_functions(const Arguments *args)
{
	static const char *const keys[] = {
		"name", "calls", "total_ns", "self_ns", "sleep_ns", NULL
	};
	CLEANUP(grid_clear) Grid grid = { .n_columns = 5, .left_aligned = 1 };
	CLEANUP(json_object_putp) json_object *functions = NULL;
	CLEANUP(json_object_putp) json_object *rows = NULL;
	int r = client_call_json("Functions", args, &rows);

	if (r < 0)
		return r;

	functions = json_name_columns(rows, keys);
	json_object_array_sort(functions, compare_totals);
	if (args->given & ARG_JSON) {
		json_print_as("functions", functions);
		return 0;
	}

	grid_add_headings(&grid, "FUNCTION CALLS TOTAL SELF SLEEP");
	for (size_t i = 0; i < json_length(functions); i++) {
		json_object *function = json_at(functions, i);

		grid_add(&grid, "%s", json_string(function, "name"));
		for (size_t k = 1; keys[k]; k++)
			grid_add_amount(&grid, json_number(function, keys[k]), k > 1);
	}

	return grid_print(&grid);
}
