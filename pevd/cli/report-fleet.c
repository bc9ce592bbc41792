/* SPDX-License-Identifier: GPL-2.0 */

/*
 * A page cannot chart thousands of boots. After the overview it has those of a few machines: first
 * the ones that the findings' figures come from, and then one of each other group.
 */

#include "cli/report-fleet.h"

#include "cli/verdict.h"
#include "history/changes.h"
#include "report/report.h"

#define MAX_SHOWN 12

typedef struct Page {
	Fleet *fleet;
	json_object *groups, *items;
	struct Shown {
		size_t group;
		json_object *example;
	} shown[MAX_SHOWN];
	size_t n;
} Page;

/* The page is made to be passed on. */
static void drop_machine_ids(json_object *value)
{
	if (json_object_is_type(value, json_type_array)) {
		for (size_t i = json_length(value); i-- > 0;)
			if (streq(json_string(json_at(value, i), "what"), "machine_id"))
				json_object_array_del_idx(value, i, 1);
			else
				drop_machine_ids(json_at(value, i));
	} else if (json_object_is_type(value, json_type_object)) {
		json_object_object_del(value, "machine_id");
		json_object_object_foreach(value, key, member) {
			(void)key;
			drop_machine_ids(member);
		}
	}
}

static void add_boot_ids(json_object *result, const char *key, const Boots *boots)
{
	json_object *list = json_set(result, key, json_object_new_array());

	for (size_t i = 0; i < boots->n; i++)
		json_append(list, json_object_get(json_get(boots->records[i]->json, "boot_id")));
}

/* The group's result, as an ordinary check of these boots would have it. */
static json_object *result_for(json_object *group, json_object *example, const Comparison *c)
{
	static const char *const keys[] = { "group", "verdict", "reason", "budgets" };
	json_object *result = json_object_new_object(), *all = json_get(group, "findings");
	json_object *findings = json_set(result, "findings", json_object_new_array());
	const Boots *old = &c->baseline, *new = &c->candidates;

	for (size_t i = 0; i < ELEMENTSOF(keys); i++)
		json_share(result, keys[i], json_get(group, keys[i]));
	for (size_t i = 0; i < json_length(all); i++)
		if (json_get(json_at(all, i), "example") == example)
			json_append(findings, json_object_get(json_at(all, i)));

	if (json_length(findings) > 0 && verdict_is_suspect(json_at(findings, 0))) {
		json_set_string(result, "verdict", "inconclusive");
		json_set_string(result, "reason", "This machine has only suspects.");
	}

	json_set(result, "changes",
		 old->n > 0 ? changes_between(old->records[old->n - 1], new->records[new->n - 1]) :
			      json_object_new_array());
	json_set(result, "left_out", json_object_new_object());
	add_boot_ids(result, "candidates", new);
	add_boot_ids(result, "baseline", old);
	drop_machine_ids(result);
	return result;
}

/* With an `example` of NULL, any machine of the group will do. */
static int show(Page *p, size_t group, json_object *example)
{
	CLEANUP(comparison_clear) Comparison c = {};
	CLEANUP(json_object_putp) json_object *result = NULL;
	json_object *item;
	int r;

	for (size_t i = 0; i < p->n; i++)
		if (p->shown[i].group == group && (!example || p->shown[i].example == example))
			return 0;
	if (p->n == MAX_SHOWN)
		return 0;

	p->shown[p->n++] = (struct Shown){ group, example };
	r = fleet_comparison(p->fleet, group, example, &c);
	if (r != 0 || c.candidates.n == 0)
		return r;

	result = result_for(json_at(p->groups, group), example, &c);
	r = report_group(&c, result, &item);
	if (r == 0)
		json_append(p->items, item);
	return r;
}

int report_add_fleet(Fleet *fleet, json_object *result, json_object *items)
{
	Page p = { .fleet = fleet, .groups = json_get(result, "groups"), .items = items };
	json_object *findings = json_get(result, "findings");
	int r = 0;

	drop_machine_ids(result);
	json_share(json_append(items, json_object_new_object()), "check", result);

	for (size_t i = 0; i < json_length(findings) && r == 0; i++)
		if (json_get(json_at(findings, i), "example"))
			r = show(&p, json_number(json_at(findings, i), "group") - 1,
				 json_get(json_at(findings, i), "example"));

	for (size_t i = 0; i < json_length(p.groups) && r == 0; i++)
		r = show(&p, i,
			 json_get(json_at(json_get(json_at(p.groups, i), "findings"), 0),
				  "example"));

	return r;
}
