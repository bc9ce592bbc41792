/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "history/blame.h"
#include "report/parts.h"

/* For each phase. A distribution's kernel has about 1,500 initcalls. */
#define MAX_OWNERS 4000
#define MAX_RARE 100

static int add_baseline(Metrics *m, json_object *row, const char *phase)
{
	int id = metrics_find(m, json_string(row, "kind"), json_string(row, "name"), phase);
	double usual;

	if (id < 0)
		return id == -ENOENT ? 0 : id;

	/* Initcalls of one name are one to the check, and their sum says nothing of this one. */
	if (json_get(row, "duration_ns") &&
	    metrics_series(m, id, MEASURE_TIME)[m->sizes.boots - 1] !=
		    (double)json_signed(row, "duration_ns"))
		return 0;

	usual = metrics_baseline(m, id, MEASURE_TIME);
	if (usual == 0 && !metrics_owner(m, id)->in_baseline)
		json_set(row, "new", json_object_new_boolean(true));
	else
		json_set(row, "baseline_ns", json_new_time(usual));
	return 0;
}

/* A start and a name tell one initcall from another. */
static const char *key_of(char out[256], json_object *item, const char *name_key)
{
	snprintf(out, 256, "%s %s", json_string(item, "start_ns"), json_string(item, name_key));
	return out;
}

static void add_results(json_object *rows, json_object *initcalls)
{
	CLEANUP(json_object_putp) json_object *results = json_object_new_object();
	char key[256];

	for (size_t i = 0; i < json_length(initcalls); i++) {
		json_object *call = json_at(initcalls, i);

		if (json_signed(call, "result") != 0)
			json_share(results, key_of(key, call, "name"), json_get(call, "result"));
	}

	for (size_t i = 0; i < json_length(rows); i++) {
		json_object *row = json_at(rows, i);

		key_of(key, row, json_get(row, "initcall") ? "initcall" : "name");
		json_share(row, "result", json_get(results, key));
	}
}

/* Initcalls and modules are on the timeline anyway. */
static void add_rare(json_object *group, json_object *hits)
{
	json_object *rare = json_set(group, "rare", json_object_new_array());
	size_t n = 0;

	for (size_t i = 0; i < json_length(hits); i++) {
		const char *name = json_string(json_at(hits, i), "name");

		if (!streq(name, "initcall_start") && !streq(name, "initcall_finish") &&
		    !streq(name, "module_load") && n++ < MAX_RARE)
			json_append(rare, json_object_get(json_at(hits, i)));
	}

	json_set_number(group, "rare_left_out", n - json_length(rare));
}

int report_add_owners(json_object *group, Metrics *m)
{
	BootRecord *record = m->records[m->sizes.boots - 1];
	CLEANUP(json_object_putp) json_object *blame = NULL;
	json_object *phases;
	int r = boot_record_need(record, BOOT_RECORD_ALL) ?:
			blame_boot(record, (PhaseRange){ PHASE_KERNEL, PHASE_USERSPACE }, &blame);

	if (r < 0)
		return r;

	phases = json_get(blame, "phases");
	for (size_t i = 0; i < json_length(phases); i++) {
		json_object *phase = json_at(phases, i), *rows = json_get(phase, "owners");

		blame_limit(phase, MAX_OWNERS);
		add_results(rows, json_get(record->json, "initcalls"));
		for (size_t k = 0; k < json_length(rows) && m->sizes.baseline > 0; k++)
			if (add_baseline(m, json_at(rows, k), json_string(phase, "name")) < 0)
				return log_error(-ENOMEM, "Out of memory.");
	}

	json_share(group, "blame", phases);
	add_rare(group, json_get(record->json, "recorded"));
	return 0;
}
