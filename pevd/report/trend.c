/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "history/changes.h"
#include "report/parts.h"

/* Only what the trend marks. In a fleet's records the host differs from each boot to the next. */
static json_object *marked_changes(const BootRecord *before, const BootRecord *after)
{
	CLEANUP(json_object_putp) json_object *all = changes_between(before, after);
	json_object *marked = json_object_new_array();

	for (size_t i = 0; i < json_length(all); i++) {
		json_object *change = json_at(all, i), *item;
		const char *what = json_string(change, "what");

		if (!startswith(what, "kernel") && !streq(what, "cmdline") && !streq(what, "os"))
			continue;

		item = json_append(marked, json_object_new_object());
		json_set_string(item, "what", what);
		json_share(item, "text", json_get(change, "text"));
	}

	return marked;
}

static json_object *describe_boot(const Metrics *m, size_t position)
{
	static const char *const keys[] = { "boot_id", "hostname", "realtime_ns", "end", "phases" };
	const BootRecord *record = m->records[position];
	json_object *boot = json_object_new_object();

	for (size_t i = 0; i < ELEMENTSOF(keys); i++)
		json_share(boot, keys[i], json_get(record->json, keys[i]));
	json_share(boot, "kernel", json_get(json_get(record->json, "system"), "kernel"));
	json_set(boot, "candidate", json_object_new_boolean(position >= m->sizes.baseline));
	json_set(boot, "changes",
		 position > 0 ? marked_changes(m->records[position - 1], record) :
				json_object_new_array());
	json_set(boot, "gaps", report_gaps(record));
	return boot;
}

static json_object *times_of(const Metrics *m, uint32_t owner, json_object *finding)
{
	bool is_cpu = strstr(json_string(finding, "metric"), "_cpu_");
	const double *series = metrics_series(m, owner, is_cpu ? MEASURE_RUNNING : MEASURE_TIME);
	json_object *times = json_object_new_array();

	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		json_append(times, json_new_time(series[boot]));

	return times;
}

int report_add_trend(json_object *group, Metrics *m, json_object *findings)
{
	json_object *boots = json_set(group, "boots", json_object_new_array());
	json_object *culprits = json_set(group, "culprits", json_object_new_array());

	for (size_t i = 0; i < m->sizes.boots; i++)
		json_append(boots, describe_boot(m, i));

	for (size_t i = 0; i < MIN(json_length(findings), MAX_CULPRITS); i++) {
		json_object *finding = json_at(findings, i), *culprit;
		int owner = metrics_find(m, json_string(finding, "kind"),
					 finding_owner_name(finding),
					 json_string(finding, "phase"));

		if (owner == -ENOMEM)
			return log_error(owner, "Out of memory.");
		if (owner < 0)
			continue;

		culprit = json_append(culprits, json_object_new_object());
		json_set_number(culprit, "finding", i);
		json_set(culprit, "times_ns", times_of(m, owner, finding));
	}

	return 0;
}
