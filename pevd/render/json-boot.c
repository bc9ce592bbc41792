/* SPDX-License-Identifier: GPL-2.0 */
#include "render/json.h"

#include "model/task-times.h"

void json_add_outer_phases(json_object *to, const Boot *boot)
{
	json_object *list = NULL;

	for (OuterPhase phase = 0; phase < N_OUTER_PHASES; phase++) {
		BootSpan span = boot_outer_phase(boot, phase);
		json_object *item;

		if (!known(span.start))
			continue;

		list = list ?: json_set_list(to, "outer_phases");
		item = json_append_object(list);
		json_set_string(item, "name", outer_phase_names[phase]);
		json_set_signed(item, "start_ns", span.start);
		json_set_amount(item, "duration_ns", boot_outer_length(boot, phase));
	}
}

json_object *json_of_hit(const BootHit *hit)
{
	json_object *item = json_object_new_object(), *fields;

	json_set_string(item, "name", hit->name);
	json_set_signed(item, "time_ns", hit->time);
	json_set_signed(item, "cpu", hit->cpu);
	fields = json_set(item, "fields", json_object_new_object());
	FOR_EACH(field, hit->fields)
		json_set(fields, field->name, json_of_scalar(field->value));

	return item;
}

json_object *json_of_functions(BootFunctions functions)
{
	json_object *list = json_object_new_array();

	FOR_EACH(function, functions) {
		json_object *item = json_append_object(list);

		json_set_string(item, "name", function->name);
		json_set_signed(item, "calls", function->calls);
		json_set_signed(item, "total_ns", function->total);
		json_set_signed(item, "self_ns", function->self);
		json_set_signed(item, "sleep_ns", function->sleep);
	}

	return list;
}

static json_object *json_of_blamed(const Boot *boot, const PhaseBlame *phase, const Blamed *owner)
{
	json_object *row = json_object_new_object();
	TaskTimes tasks = { .times = *owner->times };

	if (owner->kind == OWNER_UNIT)
		tasks = task_times_of_unit(boot, phase->phase, owner->name, owner->times);

	json_set_string(row, "kind", owner_kind_name(owner->kind));
	json_set_string(row, "name", owner->name);
	json_set_number(row, "share_ns", owner->share);
	json_set_amount(row, "start_ns", owner->times->start);
	json_set_amount(row, "duration_ns", owner->times->duration);
	json_set_amount(row, "running_ns", tasks.times.running);
	json_set_amount(row, "waiting_ns", tasks.times.waiting);
	json_set_amount(row, "blocked_ns", tasks.times.blocked);
	if (tasks.is_partial)
		json_set_bool(row, "partial", true);
	if (owner->kind == OWNER_MODULE) {
		json_set_string(row, "initcall", owner->initcall->name);
		json_set_text(row, "unit", owner->initcall->unit);
	}
	if (owner->kind == OWNER_CAUSE) {
		json_set_string(row, "cause_kind", owner->cause->kind);
		json_set_text(row, "unit", owner->cause->unit);
		json_set_text(row, "text", owner->cause->text);
	}
	json_set_bool(row, "critical", owner->critical);
	if (known(phase->path_since))
		json_set_amount(row, "slack_ns", owner->slack);

	return row;
}

json_object *json_of_phase_blame(const Boot *boot, const PhaseBlame *phase)
{
	json_object *item = json_object_new_object(), *owners;

	json_set_string(item, "name", phase_name(phase->phase));
	json_set_signed(item, "start_ns", phase->start);
	json_set_signed(item, "duration_ns", phase->duration);
	json_add_amount(item, "path_since_ns", phase->path_since);
	owners = json_set_list(item, "owners");
	json_set_number(item, "remainder_ns", phase->remainder);

	FOR_EACH(owner, phase->owners)
		json_append(owners, json_of_blamed(boot, phase, owner));
	if (phase->n_rest > 0) {
		json_object *rest = json_append_object(owners);
		char name[32];

		snprintf(name, sizeof(name), "[%zu more]", phase->n_rest);
		json_set_string(rest, "kind", "rest");
		json_set_string(rest, "name", name);
		json_set_number(rest, "share_ns", phase->rest);
		json_set_number(rest, "count", phase->n_rest);
	}

	return item;
}

static json_object *identity_of(const Boot *boot)
{
	json_object *identity = json_object_new_object();

	json_set_string(identity, "boot_id", boot->id);
	json_set_string(identity, "end", boot_end_names[boot->end]);
	return identity;
}

json_object *json_of_blame(const Blame *blame)
{
	json_object *result = identity_of(blame->boot), *phases = json_set_list(result, "phases");

	FOR_EACH(phase, blame->phases)
		json_append(phases, json_of_phase_blame(blame->boot, phase));
	json_add_outer_phases(result, blame->boot);
	return result;
}

json_object *json_of_changes(Changes changes)
{
	json_object *list = json_object_new_array();

	FOR_EACH(change, changes) {
		json_object *item = json_append_object(list);

		json_set_string(item, "what", change->what);
		json_set_string(item, "text", change->text);
		json_add_text(item, "name", change->name);
		if (change->before.text || change->after.text) {
			json_set(item, "before", json_of_scalar(change->before));
			json_set(item, "after", json_of_scalar(change->after));
		}
		if (change->has_words) {
			json_set(item, "added", json_of_names(change->added));
			json_set(item, "removed", json_of_names(change->removed));
		}
	}

	return list;
}

json_object *json_of_machine(const Machine *machine)
{
	json_object *item = json_object_new_object();

	json_set_text(item, "hostname", machine->hostname);
	json_set_text(item, "machine_id", machine->machine_id);
	return item;
}

json_object *json_of_machines(Machines machines)
{
	json_object *list = json_object_new_array();

	FOR_EACH(machine, machines)
		json_append(list, json_of_machine(*machine));
	return list;
}

json_object *json_of_gaps(UnwatchedList gaps)
{
	json_object *list = json_object_new_array();

	FOR_EACH(gap, gaps) {
		json_object *item = json_append_object(list);

		json_set_string(item, "name", gap->name);
		json_set_signed(item, "before_ns", gap->before);
		json_set_signed(item, "after_ns", gap->after);
		json_set_bool(item, "in_count", gap->in_count);
		if (gap->machines.n > 0)
			json_set(item, "machines", json_of_machines(gap->machines));
	}

	return list;
}

static json_object *add_row(json_object *list, const DiffRow *row, bool is_time)
{
	json_object *item = json_append_object(list);

	json_set_string(item, "name", row->name);
	json_add_text(item, "unit", row->unit);
	json_set_amount(item, is_time ? "before_ns" : "before", row->before);
	json_set_amount(item, is_time ? "after_ns" : "after", row->after);
	json_set_amount(item, is_time ? "change_ns" : "change", row->change);
	return item;
}

static json_object *json_of_owners(const DiffOwners *owners, OwnerKind kind)
{
	json_object *list = owners->is_known ? json_object_new_array() : NULL;

	FOR_EACH(row, owners->rows) {
		json_object *item = add_row(list, row, true);

		json_add_text(item, "phase", kind == OWNER_UNIT ? phase_name(row->phase) : NULL);
		json_set_string(item, "status", diff_status_name(row->status));
		json_set_amount(item, "running_change_ns", row->running_change);
	}

	return list;
}

static json_object *json_of_cause_changes(DiffRows rows)
{
	json_object *list = json_object_new_array();

	FOR_EACH(row, rows) {
		json_object *item = add_row(list, row, true);

		json_set_string(item, "kind", row->cause_kind);
		json_set_text(item, "unit", row->unit);
		json_set_string(item, "phase", phase_name(row->phase));
		json_set_string(item, "status", diff_status_name(row->status));
		json_set_amount(item, "asleep_before_ns", row->asleep_before);
		json_set_amount(item, "asleep_after_ns", row->asleep_after);
		json_set_amount(item, "asleep_change_ns", row->asleep_change);
		json_set_text(item, "text", row->text);
	}

	return list;
}

static json_object *json_of_side(const Sides *sides, int position)
{
	const DiffSide *side = &sides->of[position];
	json_object *item = identity_of(side_latest(side)), *boots, *left_out;

	if (!sides->has_folder)
		return item;

	boots = json_set_list(item, "boots");
	FOR_EACH(boot, side->boots)
		json_append(boots, json_object_new_string((*boot)->id));

	left_out = json_set(item, "left_out", json_object_new_object());
	json_set_number(left_out, "unlike", side->left_out.unlike);
	json_set_number(left_out, "unfinished", side->left_out.unfinished);
	json_set_number(left_out, "unreadable", side->left_out.unreadable);
	json_set_number(left_out, "shared", side->left_out.shared);
	json_set_number(left_out, "surplus", side->left_out.surplus);
	return item;
}

static void add_shift(json_object *result, const Diff *diff)
{
	json_object *interval;

	json_set_string(result, "verdict", shift_outcome_name(diff->shift.outcome));
	interval = json_set(result, "interval", json_object_new_object());
	json_set_amount(interval, "low_ns", diff->shift.low);
	json_set_amount(interval, "high_ns", diff->shift.high);
	json_set(interval, "confidence", json_object_new_double(SHIFT_CONFIDENCE));
	json_set_text(result, "unlike", diff->sides->unlike);
}

json_object *json_of_diff(const Diff *diff)
{
	static const char *const keys[N_DIFF_KINDS] = { "initcalls", "modules", "units" };
	json_object *result = json_object_new_object(), *omitted = json_object_new_object(), *list;

	json_set(result, "before", json_of_side(diff->sides, BEFORE));
	json_set(result, "after", json_of_side(diff->sides, AFTER));
	if (diff->sides->has_folder)
		add_shift(result, diff);
	json_set(result, "changes", json_of_changes(diff->changes));

	list = json_set_list(result, "phases");
	FOR_EACH(row, diff->phases)
		add_row(list, row, true);
	list = diff->outer_phases.n > 0 ? json_set_list(result, "outer_phases") : NULL;
	FOR_EACH(row, diff->outer_phases)
		add_row(list, row, true);
	list = json_set_list(result, "counts");
	FOR_EACH(row, diff->counts)
		add_row(list, row, false);
	json_set(result, "gaps", json_of_gaps(diff->gaps));

	for (OwnerKind kind = 0; kind < N_DIFF_KINDS; kind++) {
		json_set(result, keys[kind], json_of_owners(&diff->owners[kind], kind));
		json_set_number(omitted, keys[kind], diff->owners[kind].n_omitted);
	}
	if (diff->causes.is_known) {
		json_set(result, "causes", json_of_cause_changes(diff->causes.rows));
		json_set_number(omitted, "causes", diff->causes.n_omitted);
	}
	json_set(result, "omitted", omitted);

	return result;
}
