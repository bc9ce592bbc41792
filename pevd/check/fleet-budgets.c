/* SPDX-License-Identifier: GPL-2.0 */

/* Budgets and the deadline hold for each machine, and need no test. */

#include "base/log.h"
#include "check/fleet-parts.h"

/* One item for each name, with the worst value. */
static void merge_budget(json_object *budgets, json_object *broken, const Member *member)
{
	CLEANUP(buffer_clear) Buffer key = {};
	json_object *known, *machines;

	buffer_printf(&key, "%s %s", json_string(broken, "kind"), json_string(broken, "name"));
	if (key.error)
		return;

	known = json_get(budgets, (const char *)key.data);
	if (!known) {
		known = json_set(budgets, (const char *)key.data, json_object_get(broken));
		json_set(known, "machines", json_object_new_array());
	} else if (json_number(broken, "value") > json_number(known, "value")) {
		json_share(known, "value", json_get(broken, "value"));
	}

	/* A unit can break its budget in two phases. */
	machines = json_get(known, "machines");
	if (json_length(machines) == 0 ||
	    json_at(machines, json_length(machines) - 1) != member->json)
		json_append(machines, json_object_get(member->json));
}

static int check_seat(Fleet *fleet, const Batch *batch, const Seat *seat, const Settings *settings)
{
	BootRecord **records = (BootRecord **)batch->records + seat->first + seat->n_before;
	CLEANUP(json_object_putp) json_object *broken = NULL;
	CLEANUP(metrics_freep) Metrics *m = NULL;
	CLEANUP(findings_clear) Findings f = {};
	bool is_wanted = settings->n_budgets > 0;
	int r;

	for (size_t i = 0; i < seat->n_after; i++)
		is_wanted = is_wanted || streq(json_string(records[i]->json, "end"), "deadline");
	if (!is_wanted)
		return 0;

	r = metrics_new(&(Comparison){ .candidates = { .records = records, .n = seat->n_after } },
			&m);
	if (r != 0 || m->owners.n == 0)
		return r;
	if (findings_init(&f, m) < 0)
		return log_error(-ENOMEM, "Out of memory.");

	broken = json_object_new_array();
	deadline_check(&f);
	budgets_check(&f, settings, broken);
	for (size_t i = 0; i < json_length(broken); i++)
		merge_budget(ITEMS(fleet->groups, Group)[batch->group].budgets, json_at(broken, i),
			     seat->member);

	for (const Finding *finding = f.items; finding < f.items + f.n; finding++) {
		Hit *hit = fleet_add_hit(fleet, batch->group, seat->member, m, finding->owner,
					 MEASURE_TIME);

		if (!hit)
			return log_error(-ENOMEM, "Out of memory.");

		hit->n_boots = seat->n_after;
		hit->size = finding->size;
		hit->budget = finding->budget;
		hit->unfinished = finding->unfinished;
		hit->stuck = finding->stuck;
		hit->proof = PROOF_OWN;
	}

	return 0;
}

int fleet_check_budgets(Fleet *fleet, const Batch *batch, const Settings *settings)
{
	int r = 0;

	for (size_t i = 0; i < batch->n_seats && r == 0; i++)
		r = check_seat(fleet, batch, &batch->seats[i], settings);

	return r;
}
