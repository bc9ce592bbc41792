/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "history/kind.h"
#include "report/parts.h"
#include "report/report.h"

/* Not the machine ID: the page is made to be passed on. */
static void add_latest(json_object *group, const BootRecord *record)
{
	static const char *const keys[] = { "boot_id", "hostname",	"realtime_ns",
					    "end",     "pevd_version",	"mode",
					    "system",  "log_offset_ns", "phases",
					    "off_cpu", "unavailable" };
	json_object *clock = json_get(json_get(record->json, "events"), "cpu_clock");
	json_object *latest = json_set(group, "latest", json_object_new_object());

	for (size_t i = 0; i < ELEMENTSOF(keys); i++)
		json_share(latest, keys[i], json_get(record->json, keys[i]));
	json_share(json_set(latest, "cpu_clock", json_object_new_object()), "since_ns",
		   json_get(clock, "since_ns"));
}

int report_group(const Comparison *c, json_object *result, json_object **out)
{
	const BootRecord *latest = c->candidates.records[c->candidates.n - 1];
	CLEANUP(json_object_putp) json_object *group = json_object_new_object();
	CLEANUP(freep) char *kind = kind_of_boot(latest);
	CLEANUP(metrics_freep) Metrics *metrics = NULL;
	json_object *findings = json_get(result, "findings");
	int r;

	if (!kind)
		return log_error(-ENOMEM, "Out of memory.");

	json_set_string(group, "kind", kind);
	json_share(group, "check", result);
	add_latest(group, latest);

	r = metrics_new(c, &metrics);
	if (r == 0)
		r = report_add_trend(group, metrics, findings);
	if (r == 0)
		r = report_add_owners(group, metrics);
	if (r == 0)
		r = report_add_flames(group, metrics, findings);
	if (r != 0)
		return r;

	*out = TAKE_PTR(group);
	return 0;
}
