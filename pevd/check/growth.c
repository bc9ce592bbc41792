/* SPDX-License-Identifier: GPL-2.0 */
#include "check/growth.h"

#include "history/record-format.h"

int growth_init(Growth *g)
{
	*g = (Growth){ .nodes = TABLE_OF(GrowthNode) };
	pool_init(&g->names);

	if (pool_add(&g->names, "all") < 0 ||
	    table_add(&g->nodes, &(struct GrowthKey){ UINT32_MAX, 0 }) < 0)
		return -ENOMEM;
	return 0;
}

void growth_clear(Growth *g)
{
	pool_clear(&g->names);
	table_clear(&g->nodes);
}

static bool matches(const BootRecord *record, json_object *row, const GrowthFilter *filter)
{
	json_object *initcall = NULL;

	if (number_at(row, SAMPLE_PHASE) < filter->phases.first ||
	    number_at(row, SAMPLE_PHASE) > filter->phases.last)
		return false;
	if (filter->unit)
		return streq(name_at(json_get(json_get(record->json, "profile"), "names"), row,
				     SAMPLE_UNIT),
			     filter->unit);

	if (number_at(row, SAMPLE_INITCALL) >= 0)
		initcall = json_at(json_get(record->json, "initcalls"),
				   number_at(row, SAMPLE_INITCALL));
	if (filter->module)
		return streq(json_string(initcall, "module"), filter->module);

	return !filter->initcall || (!json_get(initcall, "module") &&
				     streq(json_string(initcall, "name"), filter->initcall));
}

static int add_child(Growth *g, uint32_t parent, const char *name, Side side, double weight)
{
	int name_id = pool_add(&g->names, name);
	int id = name_id < 0 ? name_id :
			       table_add(&g->nodes, &(struct GrowthKey){ parent, name_id });

	if (id >= 0)
		((GrowthNode *)table_at(&g->nodes, id))->total[side] += weight;
	return id;
}

static int add_row(Growth *g, Side side, json_object *profile, json_object *row, Buffer *path)
{
	json_object *calls = json_get(profile, "calls"), *names = json_get(profile, "names"), *call;
	double weight = json_object_get_double(json_at(row, SAMPLE_WEIGHT));
	int id = add_child(g, GROWTH_ROOT, name_at(names, row, SAMPLE_TASK), side, weight);

	path->size = 0;
	for (int64_t i = number_at(row, SAMPLE_CALL); i >= 0; i = number_at(call, CALL_CALLER)) {
		call = json_at(calls, i);
		buffer_put(path, &call, sizeof(call));
	}

	for (size_t n = path->size / sizeof(call); n-- > 0 && id >= 0;) {
		call = ((json_object **)path->data)[n];
		id = add_child(g, id, name_at(names, call, CALL_NAME), side, weight);
		if (id >= 0)
			((GrowthNode *)table_at(&g->nodes, id))->kernel =
				number_at(call, CALL_KERNEL);
	}
	if (id < 0)
		return id;

	((GrowthNode *)table_at(&g->nodes, id))->self[side] += weight;
	((GrowthNode *)table_at(&g->nodes, GROWTH_ROOT))->total[side] += weight;
	return path->error;
}

int growth_add(Growth *g, Side side, const BootRecord *record, const GrowthFilter *filter)
{
	json_object *profile = json_get(record->json, "profile"),
		    *rows = json_get(profile, "samples");
	uint16_t event = boot_record_event_id(record, filter->event);
	CLEANUP(buffer_clear) Buffer path = {};
	int r = 0;

	if (event == 0)
		return 0;

	for (size_t i = 0; i < json_length(rows) && r == 0; i++) {
		json_object *row = json_at(rows, i);

		if (number_at(row, SAMPLE_EVENT) == event - 1 && matches(record, row, filter))
			r = add_row(g, side, profile, row, &path);
	}

	g->n_boots[side]++;
	return r;
}
