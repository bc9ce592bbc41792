/* SPDX-License-Identifier: GPL-2.0 */
#include "render/json.h"

#include "render/death.h"

static void set_stack(json_object *to, const char *stack)
{
	json_object *frames = json_set(to, "stack", stack ? json_object_new_array() : NULL);

	for (; stack; stack = strchr(stack, ';') ? strchr(stack, ';') + 1 : NULL)
		json_append(frames, json_object_new_string_len(stack, (int)strcspn(stack, ";")));
}

static json_object *describe_step(const Step *step, StepWords words)
{
	json_object *to = json_object_new_object();

	json_set_amount(to, "start_ns", step->start);
	json_set_amount(to, "duration_ns", step->duration);
	json_set_text(to, "state", step_state_names[step->state]);
	json_set_text(to, "task", words.task);
	json_set_text(to, "unit", words.unit);
	json_set_text(to, "initcall", words.initcall);
	json_set_text(to, "reason", words.reason);
	set_stack(to, words.stack);

	json_set_amount(to, "cause", step->position < 0 ? UNKNOWN : step->position);
	if (step->n_folded > 0)
		json_set_number(to, "folded", step->n_folded);
	return to;
}

json_object *json_of_step(Path *p, const Step *step)
{
	return describe_step(step, path_step_words(p, step));
}

static json_object *json_of_cause(Path *p, const Cause *cause)
{
	json_object *to = json_object_new_object();

	json_set_text(to, "name", path_cause_name(p, cause));
	json_set_text(to, "kind", cause_kind_names[graph_cause(&p->graph, cause->id)->kind]);
	json_set_text(to, "unit", path_cause_unit(p, cause));
	json_set_amount(to, "time_ns", cause->time);
	json_set_amount(to, "saving_ns", cause->saving);
	json_set_text(to, "text", path_cause_text(p, cause));
	set_stack(to, path_cause_stack(p, cause));
	return to;
}

json_object *json_of_path(Path *p, size_t limit)
{
	const Boot *boot = p->graph.boot;
	json_object *to = json_object_new_object(), *list;

	json_set_text(to, "boot_id", boot->id);
	json_set_bool(to, "finished", p->is_reached);
	json_set_amount(to, "start_ns", p->start);
	json_set_amount(to, "duration_ns", p->end - p->start);
	json_set_amount(to, "unexplained_ns", p->unexplained);
	json_set_amount(to, "unrecorded_ns", path_time_before_log(p));
	json_set_amount(to, "lost", boot->wait_span.lost);
	json_add_outer_phases(to, boot);

	if (boot->death.is_known && boot->parts & 1 << PART_LAST)
		json_set(to, "death", json_of_death(boot));

	list = json_set_list(to, "waiting_for");
	FOR_EACH(job, p->pending)
		json_append(list, json_object_new_string((*job)->is.name));

	list = json_set_list(to, "causes");
	for (size_t i = 0; i < MIN(p->causes.n, limit); i++)
		json_append(list, json_of_cause(p, &p->causes.items[i]));
	return to;
}

static bool print_value(json_object *value, size_t left_out, FILE *out)
{
	size_t size;
	const char *text = json_object_to_json_string_length(
		value, JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE, &size);

	if (text)
		fwrite(text, 1, size - left_out, out);
	json_object_put(value);
	return text;
}

/* The steps are made one at a time, since all of them would take more memory than the graph. */
int json_print_path(Path *p, size_t limit, FILE *out)
{
	bool is_whole = print_value(json_of_path(p, limit), strlen("}"), out);

	fputs(",\"steps\":[", out);
	FOR_EACH(step, p->steps) {
		fputs(step > p->steps.items ? ",\n" : "\n", out);
		is_whole &= print_value(json_of_step(p, step), 0, out);
	}

	fputs("]}\n", out);
	return is_whole ? p->graph.arena.error : -ENOMEM;
}

static json_object *json_of_stop_cause(StopPath *p, const StopCause *cause)
{
	StopWords words = stop_node_words(p, cause->node);
	json_object *to = json_object_new_object();

	json_set_text(to, "name", words.name);
	json_set_text(to, "kind", words.kind);
	json_set_text(to, "unit", words.unit);
	json_set_text(to, "manager", cause->node ? cause->node->job->manager : NULL);
	json_set_amount(to, "time_ns", cause->time);
	json_set_amount(to, "saving_ns", cause->saving);
	json_set_text(to, "text", words.text);
	set_stack(to, words.stack);
	return to;
}

json_object *json_of_stop_path(StopPath *p, size_t limit)
{
	const StopStep *first = list_first(p->steps);
	const Boot *boot = p->graph.boot;
	json_object *to = json_object_new_object(), *list;

	json_set_text(to, "boot_id", boot->id);
	json_set_text(to, "action", boot->shutdown.action);
	json_set_bool(to, "finished", boot->shutdown.seen != SEEN_PART);
	json_set_text(to, "seen", shutdown_seen_names[boot->shutdown.seen]);
	json_set_amount(to, "start_ns", boot->shutdown.start);
	json_set_amount(to, "duration_ns", boot->shutdown.end - boot->shutdown.start);
	json_set_amount(to, "unexplained_ns", p->unexplained);
	json_set_amount(to, "unrecorded_ns", first && first->position < 0 ? first->duration : 0);
	json_set_amount(to, "lost", UNKNOWN);

	list = json_set_list(to, "waiting_for");
	FOR_EACH(job, p->pending)
		json_append(list, json_object_new_string((*job)->name));

	list = json_set_list(to, "causes");
	for (size_t i = 0; i < MIN(p->causes.n, limit); i++)
		json_append(list, json_of_stop_cause(p, &p->causes.items[i]));

	list = json_set_list(to, "troubles");
	FOR_EACH(node, p->troubles) {
		json_object *item = json_append_object(list);

		json_set_text(item, "unit", (*node)->job->name);
		json_set_text(item, "text", stop_node_words(p, *node).text);
	}

	list = json_set_list(to, "steps");
	FOR_EACH(step, p->steps) {
		Step plain = stop_step_plain(step);

		json_append(list, describe_step(&plain, stop_step_words(p, step)));
	}

	return to;
}
