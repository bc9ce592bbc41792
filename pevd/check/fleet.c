/* SPDX-License-Identifier: GPL-2.0 */

/* Runs the steps, and puts the groups' findings together as the result. */

#include "base/log.h"
#include "check/fleet-parts.h"

typedef enum Verdict {
	VERDICT_PASS,
	VERDICT_INCONCLUSIVE,
	VERDICT_REGRESSION,
	N_VERDICTS,
} Verdict;

static const char *const verdict_names[] = { "pass", "inconclusive", "regression" };

static bool is_confirmed(json_object *finding)
{
	return json_object_get_boolean(json_get(finding, "confirmed"));
}

/* A count has no "change_ns", and so comes last. */
static int compare_findings(const void *left, const void *right)
{
	json_object *a = *(json_object *const *)left, *b = *(json_object *const *)right;

	return COMPARE(is_confirmed(b), is_confirmed(a))				 ?:
		       COMPARE(json_signed(b, "change_ns"), json_signed(a, "change_ns")) ?:
		       strcmp(json_string(a, "culprit"), json_string(b, "culprit"));
}

static void append_all(json_object *to, json_object *from)
{
	for (size_t i = 0; i < json_length(from); i++)
		json_append(to, json_object_get(json_at(from, i)));
}

static void add_count_findings(Group *group)
{
	json_object_object_foreach(group->budgets, key, budget) {
		json_object *finding;

		if (!startswith(key, "count "))
			continue;

		finding = json_append(group->findings, json_object_new_object());
		json_set_string(finding, "metric", "count");
		json_share(finding, "culprit", json_get(budget, "name"));
		json_set_string(finding, "kind", "count");
		json_share(finding, "count", json_get(budget, "value"));
		json_share(finding, "budget", json_get(budget, "limit"));
		json_set(finding, "confirmed", json_object_new_boolean(true));
		json_share(finding, "machines", json_get(budget, "machines"));
	}
}

static size_t count_readable(const Group *group, bool is_new)
{
	size_t n = 0;

	for (const Member *m = group->members; m < group->members + group->n_members; m++)
		for (size_t i = 0; i < member_length(m); i++)
			n += !m->boots[i].damaged && m->boots[i].is_new == is_new;

	return n;
}

static Verdict decide(const Fleet *fleet, const Group *group, Buffer *reason)
{
	json_object *first = json_at(group->findings, 0);
	size_t n_new = count_readable(group, true), n = count_readable(group, false);

	if (is_confirmed(first)) {
		buffer_printf(reason, "%s",
			      json_object_get_boolean(json_get(first, "unfinished")) ?
				      "A boot did not finish by the deadline." :
			      json_get(first, "p_value") ||
					      json_object_object_length(group->budgets) == 0 ?
				      "Slower than the baseline, beyond its noise." :
				      "Over budget.");
		return VERDICT_REGRESSION;
	}

	/* With no baseline, the other machines' latest boots are there to compare with. */
	if (!fleet->has_baseline && n_new > 0)
		n += n_new - 1;

	if (n_new == 0)
		buffer_printf(reason, "None of the boots to be judged can be read.");
	else if (n < ENOUGH_BOOTS)
		buffer_printf(reason,
			      "Too little history: the baseline has %zu like %s, and needs %d.", n,
			      n == 1 ? "boot" : "boots", ENOUGH_BOOTS);
	else if (first)
		buffer_printf(reason,
			      "There are suspects, but too few boots to tell them from noise.");
	if (reason->size > 0)
		return VERDICT_INCONCLUSIVE;

	buffer_printf(reason, "Nothing is slower than the baseline, beyond its noise.");
	return VERDICT_PASS;
}

static const Source *source_of(const Group *group, json_object *finding)
{
	for (size_t i = 0; i < N_ITEMS(group->sources, Source); i++)
		if (ITEMS(group->sources, Source)[i].finding == finding)
			return ITEMS(group->sources, Source) + i;

	return NULL;
}

/* The first group to have it is the largest, and gives the figures unless it only suspects it. */
static void merge(json_object *all, const char *key, json_object *item, size_t group)
{
	json_object *known = json_get(all, key);

	if (!known) {
		known = json_set(all, key, json_object_new_object());
		json_set(known, "groups", json_object_new_array());
		json_set(known, "machines", json_object_new_array());
	}

	if (!json_get(known, "group") || is_confirmed(item) > is_confirmed(known) ||
	    json_number(item, "value") > json_number(known, "value")) {
		json_object_object_del(known, "pace");
		json_object_object_foreach(item, name, value)
			if (!streq(name, "machines"))
				json_set(known, name, json_object_get(value));
		json_set_number(known, "group", group);
	}

	json_append(json_get(known, "groups"), json_object_new_uint64(group));
	append_all(json_get(known, "machines"), json_get(item, "machines"));
}

static void merge_group(const Group *group, size_t number, json_object *findings,
			json_object *budgets)
{
	for (size_t i = 0; i < json_length(group->findings); i++) {
		json_object *finding = json_at(group->findings, i);
		const Source *source = source_of(group, finding);
		char key[96];

		if (source)
			snprintf(key, sizeof(key), "%u", source->cause);
		else
			snprintf(key, sizeof(key), "count %s", json_string(finding, "culprit"));
		json_set_number(finding, "group", number);
		merge(findings, key, finding, number);
	}

	json_object_object_foreach(group->budgets, key, budget)
		merge(budgets, key, budget, number);
}

static Verdict describe(const Fleet *fleet, const Group *group, size_t number, json_object *to)
{
	CLEANUP(buffer_clear) Buffer reason = {};
	Verdict verdict = decide(fleet, group, &reason);

	json_set_number(to, "group", number);
	json_set_string(to, "kind", pool_get(&fleet->kinds, group->kind));
	json_set_string(to, "verdict", verdict_names[verdict]);
	json_set_string(to, "reason", (const char *)reason.data ?: "");
	json_share(to, "findings", group->findings);
	json_set(to, "budgets", json_values(group->budgets));
	json_share(to, "unconfirmed", group->unconfirmed);
	json_set_number(to, "n_machines", group->n_machines);
	json_set_number(to, "n_boots", count_readable(group, false) + count_readable(group, true));
	return verdict;
}

static void set_verdict(json_object *result, const size_t counts[N_VERDICTS])
{
	size_t n = json_length(json_get(result, "groups"));
	Verdict worst = VERDICT_REGRESSION;
	char reason[160];

	while (worst > VERDICT_PASS && counts[worst] == 0)
		worst--;

	if (n == 1 || worst == VERDICT_PASS)
		snprintf(reason, sizeof(reason), "%s",
			 json_string(json_at(json_get(result, "groups"), 0), "reason"));
	else
		snprintf(reason, sizeof(reason), "Of %zu groups, %zu %s.", n, counts[worst],
			 worst == VERDICT_INCONCLUSIVE ? "cannot be passed yet" :
			 counts[worst] == 1	       ? "has a regression" :
							 "have a regression");

	json_set_string(result, "verdict", verdict_names[worst]);
	json_set_string(result, "reason", reason);
}

static json_object *make_result(Fleet *fleet)
{
	CLEANUP(json_object_putp) json_object *findings = json_object_new_object();
	CLEANUP(json_object_putp) json_object *budgets = json_object_new_object();
	json_object *result = json_object_new_object(), *groups, *left_out;
	size_t counts[N_VERDICTS] = {}, n_machines = 0, n_boots = 0, n_unfinished = 0;

	/* For their places at the top. */
	json_set(result, "verdict", NULL);
	json_set(result, "reason", NULL);
	json_set(result, "findings", NULL);
	groups = json_set(result, "groups", json_object_new_array());

	for (size_t i = 0; i < N_ITEMS(fleet->groups, Group); i++) {
		Group *group = ITEMS(fleet->groups, Group) + i;
		json_object *item = json_append(groups, json_object_new_object());

		add_count_findings(group);
		json_object_array_sort(group->findings, compare_findings);
		merge_group(group, i + 1, findings, budgets);
		counts[describe(fleet, group, i + 1, item)]++;
		n_machines += group->n_machines;
		n_boots += json_number(item, "n_boots");
		n_unfinished += group->n_unfinished;
	}

	set_verdict(result, counts);
	json_object_array_sort(json_set(result, "findings", json_values(findings)),
			       compare_findings);
	json_set(result, "budgets", json_values(budgets));
	json_set(result, "gaps", json_values(fleet->gaps));
	json_set_number(result, "n_machines", n_machines);
	json_set_number(result, "n_boots", n_boots);

	left_out = json_set(result, "left_out", json_object_new_object());
	json_set_number(left_out, "unlike", fleet->n_unlike);
	json_set_number(left_out, "unfinished", n_unfinished);
	json_set_number(left_out, "unreadable",
			fleet->n_unreadable + fleet->old.n_skipped + fleet->new.n_skipped);
	return result;
}

int fleet_check(Fleet *fleet, const Settings *settings, json_object **out)
{
	int r = budget_uses_init(&fleet->budget_uses, settings) ?:
			fleet_make_groups(fleet, settings->baseline_boots);
	Group *groups = ITEMS(fleet->groups, Group);
	size_t n = N_ITEMS(fleet->groups, Group);

	fleet->gaps = json_object_new_object();
	for (size_t i = 0; i < n && r == 0; i++) {
		groups[i].findings = json_object_new_array();
		groups[i].budgets = json_object_new_object();
		groups[i].unconfirmed = json_object_new_array();
		r = fleet_screen(fleet, i, settings) ?: fleet_add_proven(fleet, i);
	}
	if (r == 0)
		r = fleet_prove(fleet);
	for (size_t i = 0; i < n && r == 0; i++)
		r = fleet_explain(fleet, &groups[i]);

	if (r != 0)
		return r;

	budget_uses_search(&fleet->budget_uses, &fleet->new);
	budget_uses_search(&fleet->budget_uses, &fleet->old);
	*out = make_result(fleet);
	return budget_uses_report(&fleet->budget_uses, *out);
}

int fleet_comparison(Fleet *fleet, size_t position, json_object *example, Comparison *out)
{
	Group *group = ITEMS(fleet->groups, Group) + position;
	Member *best = NULL;

	for (size_t i = 0; example && i < json_length(group->findings); i++) {
		const Source *source = source_of(group, json_at(group->findings, i));

		if (source && source->member->json == example)
			return fleet_read_member(fleet, group, source->member, source->n_boots,
						 true, out);
	}

	for (Member *m = group->members; m < group->members + group->n_members; m++)
		if (m->n_after > 0 && !m->boots[member_length(m) - 1].damaged &&
		    (!best || m->n_before > best->n_before))
			best = m;

	return best ? fleet_read_member(fleet, group, best, best->n_after, true, out) : 0;
}
