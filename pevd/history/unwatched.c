/* SPDX-License-Identifier: GPL-2.0 */
#include "history/unwatched.h"

#include "history/record-format.h"

/* The positions in an item of an event's "gaps". */
enum {
	GAP_CPU,
	GAP_START,
	GAP_END
};

/* Over all CPUs. A record is made a while after the boot's end, and can have later gaps too. */
static int64_t length_of(const BootRecord *record, json_object *gaps)
{
	json_object *phases = json_get(record->json, "phases");
	int64_t end = json_signed(json_at(phases, MAX(json_length(phases), 1) - 1), "end_ns");
	int64_t total = 0;

	for (size_t i = 0; i < json_length(gaps); i++) {
		json_object *gap = json_at(gaps, i);
		int64_t length = MIN(number_at(gap, GAP_END), end) - number_at(gap, GAP_START);

		if (length > 0 && __builtin_add_overflow(total, length, &total))
			return INT64_MAX;
	}

	return total;
}

static json_object *row_for(json_object *rows, const char *name)
{
	json_object *row = json_get(rows, name);

	if (row)
		return row;

	row = json_set(rows, name, json_object_new_object());
	json_set_string(row, "name", name);
	json_set_signed(row, "before_ns", 0);
	json_set_signed(row, "after_ns", 0);
	json_set(row, "in_count", json_object_new_boolean(false));
	return row;
}

static void add_machine(json_object *row, json_object *machine)
{
	json_object *list = json_get(row, "machines");

	if (!list)
		list = json_set(row, "machines", json_object_new_array());
	if (json_length(list) == 0 || json_at(list, json_length(list) - 1) != machine)
		json_append(list, json_object_get(machine));
}

void unwatched_add(json_object *rows, const BootRecord *record, bool is_after, json_object *machine)
{
	const char *side = is_after ? "after_ns" : "before_ns";

	json_object_object_foreach(json_get(record->json, "events"), name, event) {
		int64_t length = length_of(record, json_get(event, "gaps"));
		json_object *row = length > 0 ? row_for(rows, name) : NULL;

		if (!row)
			continue;

		json_set_signed(row, side, MAX(length, json_signed(row, side)));
		/* A BPF program counts on while the samples have a gap. */
		if (!streq(json_string(event, "source"), "bpf") || !json_get(event, "samples"))
			json_set(row, "in_count", json_object_new_boolean(true));
		if (machine)
			add_machine(row, machine);
	}
}

json_object *unwatched_in(const BootRecord *const *records, size_t n, size_t n_before)
{
	CLEANUP(json_object_putp) json_object *rows = json_object_new_object();

	for (size_t i = 0; i < n; i++)
		unwatched_add(rows, records[i], i >= n_before, NULL);

	return json_values(rows);
}
