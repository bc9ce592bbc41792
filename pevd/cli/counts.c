/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/client.h"
#include "cli/commands.h"
#include "cli/grid.h"

static void add_event(json_object *result, const char *name, json_object *per_cpu,
		      json_object *snapshot)
{
	uint64_t total = 0;

	for (size_t cpu = 0; cpu < json_length(per_cpu); cpu++)
		total += json_object_get_uint64(json_at(per_cpu, cpu));

	json_object_object_add(json_get(result, "counts"), name, json_object_new_uint64(total));
	json_share(json_get(result, "units"), name, json_get(json_get(snapshot, "Units"), name));
	if (json_get(result, "per_cpu"))
		json_share(json_get(result, "per_cpu"), name, per_cpu);
}

static int print_counts(json_object *result)
{
	CLEANUP(grid_clear) Grid grid = { .n_columns = 2, .left_aligned = 1 };

	json_object_object_foreach(json_get(result, "counts"), name, total) {
		json_object *per_cpu = json_get(json_get(result, "per_cpu"), name);
		bool is_ns = streq(json_string(json_get(result, "units"), name), "ns");

		if (grid.cells.size == 0) {
			grid.n_columns += json_length(per_cpu);
			grid_add_headings(&grid, "EVENT COUNT");
			for (size_t cpu = 0; cpu < json_length(per_cpu); cpu++)
				grid_add(&grid, "CPU%zu", cpu);
		}

		grid_add(&grid, "%s", name);
		grid_add_amount(&grid, json_object_get_uint64(total), is_ns);
		for (size_t cpu = 0; cpu < json_length(per_cpu); cpu++)
			grid_add_amount(&grid, json_object_get_uint64(json_at(per_cpu, cpu)),
					is_ns);
	}

	return grid_print(&grid);
}

int command_counts(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	CLEANUP(json_object_putp) json_object *snapshot = NULL;
	CLEANUP(json_object_putp) json_object *counts = NULL;
	int r = client_snapshot(&snapshot) ?: client_call_json("Counts", args, &counts);

	if (r < 0)
		return r;

	json_object_object_add(result, "counts", json_object_new_object());
	json_object_object_add(result, "units", json_object_new_object());
	if (args->given & ARG_PER_CPU)
		json_object_object_add(result, "per_cpu", json_object_new_object());

	for (char **name = args->names; *name; name++) {
		r = client_check_event(snapshot, *name);
		if (r < 0)
			return r;
		add_event(result, *name, json_get(counts, *name), snapshot);
	}

	if (!args->names[0]) {
		json_object_object_foreach(counts, name, per_cpu)
			add_event(result, name, per_cpu, snapshot);
	}

	if (!(args->given & ARG_JSON))
		return print_counts(result);

	json_print(result);
	return 0;
}
