/* SPDX-License-Identifier: GPL-2.0 */
#include "render/report-parts.h"

#include <math.h>

#include "base/log.h"
#include "record/file.h"

/* For each phase. A distribution's kernel has about 1,500 initcalls. */
#define MAX_OWNERS 4000
#define MAX_RARE 100

static void add_baseline(json_object *row, Metrics *m, const Blamed *owner, Phase phase)
{
	int id = metrics_find(m, owner->kind, owner->name, phase);
	double usual;

	/* Initcalls of one name are one to the check, and their sum says nothing of this one. */
	if (id < 0 || (known(owner->times->duration) &&
		       metrics_series(m, id, MEASURE_TIME)[m->sizes.boots - 1] !=
			       (double)owner->times->duration))
		return;

	usual = metrics_baseline(m, id, MEASURE_TIME);
	if (usual == 0 && !metrics_owner(m, id)->in_baseline)
		json_set_bool(row, "new", true);
	else
		json_set_amount(row, "baseline_ns", isnan(usual) ? UNKNOWN : llround(usual));
}

static json_object *describe_phase(Metrics *m, PhaseBlame *phase)
{
	json_object *item, *rows;

	blame_limit(phase, MAX_OWNERS);
	item = json_of_phase_blame(metrics_latest(m), phase);
	rows = json_get(item, "owners");

	FOR_EACH(owner, phase->owners) {
		json_object *row = json_at(rows, owner - phase->owners.items);

		if (owner->initcall && or_zero(owner->initcall->result) != 0)
			json_set_signed(row, "result", owner->initcall->result);
		if (m->sizes.baseline > 0 && !owner->cause)
			add_baseline(row, m, owner, phase->phase);
	}

	return item;
}

/* Initcalls and modules are on the timeline anyway. */
static void add_rare(json_object *item, BootHits hits)
{
	json_object *rare = json_set_list(item, "rare");
	size_t n = 0;

	FOR_EACH(hit, hits)
		if (!streq(hit->name, "initcall_start") && !streq(hit->name, "initcall_finish") &&
		    !streq(hit->name, "module_load") && n++ < MAX_RARE)
			json_append(rare, json_of_hit(hit));

	json_set_number(item, "rare_left_out", n - json_length(rare));
}

int report_add_owners(json_object *item, Metrics *m)
{
	json_object *phases = json_set_list(item, "blame");
	CLEANUP(blame_clear) Blame blame = {};
	Boot *boot = metrics_latest(m);
	int r = boot_need(boot, WITH_RECORDED) ?: blame_boot(boot, PHASE_RANGE_ALL, &blame);

	if (r < 0)
		return r;

	FOR_EACH(phase, blame.phases)
		json_append(phases, describe_phase(m, phase));
	add_rare(item, boot->recorded);
	return 0;
}
