/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/verdict.h"

#include "cli/stored.h"

/* The innermost are the ones that say most. */
#define MAX_FRAMES 24

static void put_time(Buffer *out, const char *before, json_object *item, const char *key)
{
	int64_t ns = json_signed(item, key);
	char text[AMOUNT_SIZE];

	buffer_printf(out, "%s%s%s", before, ns < 0 ? "-" : "", format_ns(text, llabs(ns)));
}

static bool flag(json_object *item, const char *key)
{
	return json_object_get_boolean(json_get(item, key));
}

static void put_subject(json_object *finding, Buffer *out)
{
	const char *kind = json_string(finding, "kind"), *culprit = json_string(finding, "culprit");

	if (json_get(finding, "pace"))
		buffer_printf(out, "Everything is %.2f times as slow, and the %s phase",
			      json_object_get_double(json_get(finding, "pace")),
			      json_string(finding, "phase"));
	else if (streq(kind, "phase"))
		buffer_printf(out, "The %s phase", culprit);
	else
		buffer_printf(
			out, "The %s%s %s%s", flag(finding, "new") ? "new " : "", kind, culprit,
			streq(json_string(finding, "phase"), "initrd") ? " in the initramfs" : "");
}

static void put_size(json_object *finding, Buffer *out)
{
	bool is_cpu = strstr(json_string(finding, "metric"), "_cpu_");

	if (flag(finding, "unfinished")) {
		put_time(out, " had not finished after ", finding, "candidate_ns");
	} else if (flag(finding, "new") || !json_get(finding, "baseline_ns")) {
		put_time(out, is_cpu ? " used " : " took ", finding, "candidate_ns");
		buffer_printf(out, "%s", is_cpu ? " of CPU time" : "");
	} else {
		put_time(out, is_cpu ? " used " : " took ", finding, "candidate_ns");
		put_time(out, is_cpu ? " of CPU time, not " : ", not ", finding, "baseline_ns");
		put_time(out, json_signed(finding, "change_ns") < 0 ? " (" : " (+", finding,
			 "change_ns");
		buffer_printf(out, ")");
	}

	if (json_get(finding, "budget_ns"))
		put_time(out, ", against a budget of ", finding, "budget_ns");
}

void verdict_put_headline(json_object *finding, Buffer *out)
{
	if (streq(json_string(finding, "kind"), "count")) {
		buffer_printf(out, "The count of %s is %s, against a budget of %s.",
			      json_string(finding, "culprit"), json_string(finding, "count"),
			      json_string(finding, "budget"));
		return;
	}

	put_subject(finding, out);
	put_size(finding, out);
	if (json_get(finding, "activity"))
		buffer_printf(out, ": it %s%s", json_string(finding, "activity"),
			      streq(json_string(finding, "waited_for"), "cpu") ? " for a CPU" : "");
	buffer_printf(out, ".");
}

void verdict_put_onset(json_object *finding, Buffer *out)
{
	json_object *since = json_get(finding, "since");
	char date[DATE_SIZE];

	buffer_printf(out, "It has %s since boot %s",
		      flag(finding, "drift") ? "drifted up" : "been slow",
		      json_string(since, "boot_id"));
	if (json_get(since, "realtime_ns"))
		buffer_printf(out, " of %s", stored_date(date, since));
	buffer_printf(out, "%s.", flag(since, "or_earlier") ? ", or earlier" : "");
}

/* As in folded stacks. */
static void put_frame(const char *name, Buffer *out)
{
	for (; *name; name++)
		buffer_printf(out, *name == ';' ? "\\x%02x" : "%c", *name);
}

void verdict_put_stack(json_object *finding, Buffer *out)
{
	json_object *stack = json_get(finding, "stack"), *frames = json_get(stack, "frames");

	put_frame(json_string(stack, "task"), out);
	for (size_t i = 0; i < json_length(frames); i++) {
		buffer_printf(out, ";");
		put_frame(json_object_get_string(json_at(frames, i)), out);
	}
}

static void put_frames(json_object *stack, Buffer *out)
{
	json_object *frames = json_get(stack, "frames");
	size_t n = json_length(frames), last = n > MAX_FRAMES ? n - MAX_FRAMES : 0;

	buffer_printf(out, "  Where the task %s %s", json_string(stack, "task"),
		      streq(json_string(stack, "event"), "cpu_clock") ? "ran" : "slept");
	put_time(out, " ", stack, "change_ns");
	buffer_printf(out, "%s%s\n", flag(stack, "whole") ? "" : " more",
		      n > 0 ? ", innermost first:" : ".");

	while (n-- > last)
		buffer_printf(out, "    %s\n", json_object_get_string(json_at(frames, n)));
	if (last > 0)
		buffer_printf(out, "    and %zu more\n", last);
}

void verdict_put_finding(json_object *finding, Buffer *out)
{
	json_object *effects = json_get(finding, "effects");

	verdict_put_headline(finding, out);
	buffer_printf(out, "\n");

	if (json_get(finding, "since")) {
		buffer_printf(out, "  ");
		verdict_put_onset(finding, out);
		buffer_printf(out, "\n");
	}
	if (json_get(finding, "machines"))
		verdict_put_whereabouts(finding, out);
	if (json_get(finding, "largest"))
		buffer_printf(out, "  Its largest part is %s.\n", json_string(finding, "largest"));
	if (json_get(finding, "stack"))
		put_frames(json_get(finding, "stack"), out);

	for (size_t i = 0; i < json_length(effects); i++) {
		json_object *effect = json_at(effects, i);
		bool is_phase = streq(json_string(effect, "kind"), "phase");

		buffer_printf(out, "  With it: %s%s%s", is_phase ? "the " : "",
			      json_string(effect, "culprit"), is_phase ? " phase" : "");
		put_time(out, " +", effect, "change_ns");
		buffer_printf(out, "%s\n",
			      strstr(json_string(effect, "metric"), "_cpu_") ? " of CPU time" : "");
	}
}

/* Only in a fleet's result. */
static void put_machines(json_object *item, Buffer *out)
{
	if (!json_get(item, "machines"))
		return;

	buffer_printf(out, ", on ");
	verdict_put_machines(json_get(item, "machines"), 3, out);
}

static void put_budgets(json_object *budgets, Buffer *out)
{
	for (size_t i = 0; i < json_length(budgets); i++) {
		json_object *budget = json_at(budgets, i);

		buffer_printf(out, "%s  %s", i == 0 ? "\nOver budget:\n" : "",
			      json_string(budget, "name"));
		if (streq(json_string(budget, "kind"), "count")) {
			buffer_printf(out, ": %s, limit %s", json_string(budget, "value"),
				      json_string(budget, "limit"));
		} else {
			put_time(out, ": ", budget, "value");
			put_time(out, ", limit ", budget, "limit");
		}
		put_machines(budget, out);
		buffer_printf(out, "\n");
	}
}

static void put_unused_budgets(json_object *budgets, Buffer *out)
{
	for (size_t i = 0; i < json_length(budgets); i++) {
		json_object *budget = json_at(budgets, i);
		const char *why = json_string(budget, "why");

		buffer_printf(out, "%s  %s %s: %s\n", i == 0 ? "\nUnused budgets:\n" : "",
			      json_string(budget, "kind"), json_string(budget, "name"),
			      streq(why, "never")  ? "no boot has had it" :
			      streq(why, "absent") ? "the boots judged have no figure for it" :
						     "this machine does not measure it");
	}
}

void verdict_put_gaps(json_object *gaps, Buffer *out)
{
	for (size_t i = 0; i < json_length(gaps); i++) {
		json_object *gap = json_at(gaps, i);

		buffer_printf(out, "%s  %s, %s", i == 0 ? "\nGaps, summed over the CPUs:\n" : "",
			      json_string(gap, "name"),
			      flag(gap, "in_count") ? "so its count is too low" :
						      "in its samples only");
		put_time(out, ": ", gap, "before_ns");
		put_time(out, " -> ", gap, "after_ns");
		put_machines(gap, out);
		buffer_printf(out, "\n");
	}
}

void verdict_put_text(json_object *result, Buffer *out)
{
	json_object *findings = json_get(result, "findings"),
		    *changes = json_get(result, "changes");
	size_t n = json_length(json_get(result, "candidates"));
	uint64_t unreadable = json_number(json_get(result, "left_out"), "unreadable");

	buffer_printf(out, "%s: %s\n", json_string(result, "verdict"),
		      json_string(result, "reason"));
	if (json_get(result, "groups"))
		verdict_put_extent(result, out);
	else
		buffer_printf(out, "Compared %zu %s with %zu.", n, n == 1 ? "boot" : "boots",
			      json_length(json_get(result, "baseline")));
	if (unreadable > 0)
		buffer_printf(out, " Records that could not be read: %ju.", (uintmax_t)unreadable);
	buffer_printf(out, "\n");

	for (size_t i = 0; i < json_length(findings); i++) {
		buffer_printf(out, "\n");
		verdict_put_finding(json_at(findings, i), out);
	}

	put_budgets(json_get(result, "budgets"), out);
	put_unused_budgets(json_get(result, "unused_budgets"), out);
	for (size_t i = 0; i < json_length(changes); i++)
		buffer_printf(out, "%s  %s\n", i == 0 ? "\nWhat changed:\n" : "",
			      json_string(json_at(changes, i), "text"));
	verdict_put_gaps(json_get(result, "gaps"), out);
	verdict_put_groups(result, out);
	if (json_get(json_at(findings, 0), "since"))
		buffer_printf(
			out,
			"\nThis is reported until it is gone, or until you run pevctl accept.\n");
}
