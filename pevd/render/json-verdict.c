/* SPDX-License-Identifier: GPL-2.0 */
#include "render/json.h"

#include <math.h>

#include "render/verdict.h"

static json_object *json_of_culprit(const Culprit *culprit)
{
	json_object *item = json_object_new_object();

	json_set_string(item, "metric", culprit_metric(culprit));
	json_set_string(item, "culprit", culprit->name);
	json_set_string(item, "kind", owner_kind_name(culprit->kind));
	if (culprit->kind != OWNER_COUNT) {
		json_set_string(item, "phase", phase_name(culprit->phase));
		json_set_amount(item, "change_ns", culprit->change);
	}
	if (culprit->kind == OWNER_CAUSE) {
		json_set_string(item, "cause", culprit->name);
		json_set_string(item, "cause_kind", culprit->cause_kind);
		json_set_text(item, "unit", culprit->unit);
		json_set_text(item, "text", culprit->text);
	}

	return item;
}

static json_object *json_of_stack(const GrownStack *stack)
{
	json_object *item = stack->event ? json_object_new_object() : NULL;

	if (!item)
		return NULL;

	json_set_string(item, "event", stack->event);
	json_set_signed(item, "change_ns", stack->change);
	if (stack->is_whole)
		json_set_bool(item, "whole", true);
	if (stack->is_cut)
		json_set(item, "cut", json_object_new_boolean(true));
	json_set(item, "frames", json_of_names(stack->frames));
	json_set_string(item, "task", stack->task);
	return item;
}

static void add_rise(json_object *item, const Finding *f)
{
	json_object *effects = json_object_new_array(), *since;

	json_set_amount(item, "baseline_ns", f->baseline);
	json_set_amount(item, "candidate_ns", f->candidate);
	json_set_bool(item, "new", f->is_new);
	json_set_bool(item, "unfinished", f->unfinished);
	json_set(item, "p_value", isnan(f->p_value) ? NULL : json_object_new_double(f->p_value));
	json_set_amount(item, "budget_ns", f->budget);

	json_set_text(item, "activity", activity_name(f->activity));
	if (f->activity >= ACTIVITY_WAITED_FOR_CPU)
		json_set_string(item, "waited_for",
				f->activity == ACTIVITY_BLOCKED ? "wakeup" : "cpu");
	json_set_amount(item, "running_change_ns", f->running_change);
	json_set_amount(item, "waiting_change_ns", f->waiting_change);
	json_set(item, "stack", json_of_stack(&f->stack));

	if (!isnan(f->pace))
		json_set(item, "pace", json_object_new_double(f->pace));
	json_add_text(item, "largest", f->largest);
	FOR_EACH(effect, f->effects)
		json_append(effects, json_of_culprit(effect));
	json_set(item, "effects", effects);

	if (!f->since.boot_id)
		return;

	since = json_set(item, "since", json_object_new_object());
	json_set_string(since, "boot_id", f->since.boot_id);
	json_set_amount(since, "realtime_ns", f->since.realtime);
	json_set_bool(since, "or_earlier", f->since.or_earlier);
	json_set_bool(item, "drift", f->since.is_drift);
}

static void add_whereabouts(json_object *item, const Whereabouts *where)
{
	if (where->machines.n == 0)
		return;

	json_set(item, "machines", json_of_machines(where->machines));
	json_set_number(item, "group", where->group);
	if (where->groups.n > 0)
		json_set(item, "groups", json_of_numbers(where->groups));
}

static json_object *json_of_finding(const Finding *f, bool for_page)
{
	json_object *item = json_of_culprit(&f->culprit);
	CLEANUP(buffer_clear) Buffer headline = {};

	json_set_string(item, "culprit", finding_name(f));
	if (f->culprit.kind == OWNER_COUNT) {
		json_set_signed(item, "count", f->candidate);
		json_set_signed(item, "budget", f->budget);
	} else {
		add_rise(item, f);
	}

	add_whereabouts(item, &f->where);
	if (f->where.machines.n > 0)
		json_set_bool(item, "confirmed", !f->is_suspect);
	if (f->example) {
		json_set(item, "example", json_of_machine(f->example));
		json_set(item, "changes", json_of_changes(f->changes));
	}

	/* So that the page words and places a finding as `pevctl check` does. */
	if (for_page) {
		json_set_string(item, "host_kind", owner_kind_name(culprit_host(&f->culprit).kind));
		verdict_put_headline(f, &headline);
		json_set_string(item, "headline",
				headline.error ? "" : (const char *)headline.data);
	}

	return item;
}

json_object *json_of_findings(Findings findings, bool for_page)
{
	json_object *list = json_object_new_array();

	FOR_EACH(finding, findings)
		json_append(list, json_of_finding(finding, for_page));
	return list;
}

static json_object *add_budget(json_object *list, BudgetKind kind, const char *name, uint64_t limit)
{
	json_object *item = json_append_object(list);

	json_set_string(item, "kind", budget_kind_name(kind));
	json_set_string(item, "name", name);
	json_set_number(item, "limit", limit);
	return item;
}

json_object *json_of_budgets(BrokenBudgets budgets)
{
	json_object *list = json_object_new_array();

	FOR_EACH(b, budgets) {
		json_object *item = add_budget(list, b->kind, b->name, b->limit);

		json_set_number(item, "value", b->value);
		add_whereabouts(item, &b->where);
	}

	return list;
}

static void add_left_out(json_object *result, const Verdict *v)
{
	static const char *const whys[] = {
		[BUDGET_NEVER] = "never",
		[BUDGET_ABSENT] = "absent",
		[BUDGET_UNAVAILABLE] = "unavailable",
	};
	json_object *left_out = json_set(result, "left_out", json_object_new_object());
	json_object *unused = json_set_list(result, "unused_budgets");

	json_set_number(left_out, "unlike", v->left_out.unlike);
	json_set_number(left_out, "unfinished", v->left_out.unfinished);
	json_set_number(left_out, "unreadable", v->left_out.unreadable);
	FOR_EACH(b, v->unused_budgets)
		json_set_string(add_budget(unused, b->kind, b->name, b->limit), "why",
				whys[b->why]);
}

json_object *json_of_verdict(const Verdict *v, bool for_page)
{
	json_object *result = json_object_new_object();

	if (v->group > 0) {
		json_set_number(result, "group", v->group);
		json_set_string(result, "kind", v->kind);
	}
	json_set_string(result, "verdict", outcome_name(v->outcome));
	json_set_string(result, "reason", v->reason);
	json_set(result, "findings", json_of_findings(v->findings, for_page));
	json_set(result, "budgets", json_of_budgets(v->budgets));

	if (v->n_machines > 0) {
		json_set_number(result, "n_machines", v->n_machines);
		json_set_number(result, "n_boots", v->n_boots);
	} else {
		json_set(result, "changes", json_of_changes(v->changes));
		json_set(result, "candidates", json_of_names(v->candidates));
		json_set(result, "baseline", json_of_names(v->baseline));
		json_set_text(result, "accepted", v->accepted);
	}

	if (v->group > 0) {
		json_set(result, "unconfirmed", json_of_machines(v->unconfirmed));
		return result;
	}

	FOR_EACH(group, v->groups)
		json_append(json_get(result, "groups") ?: json_set_list(result, "groups"),
			    json_of_verdict(group, for_page));
	json_set(result, "gaps", json_of_gaps(v->gaps));
	add_left_out(result, v);
	return result;
}
