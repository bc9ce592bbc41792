/* SPDX-License-Identifier: GPL-2.0 */
#include "render/report-parts.h"

#include "base/log.h"
#include "record/file.h"

#define MAX_CAUSES 40
#define MAX_STEPS 1000
#define MAX_FRAMES 6
#define MAX_PENDING 100

static void keep_first(json_object *list, size_t n)
{
	if (json_length(list) > n)
		json_object_array_del_idx(list, n, json_length(list) - n);
}

static int compare_durations(const void *left, const void *right)
{
	return COMPARE(*(const int64_t *)right, *(const int64_t *)left);
}

/* Returns a duration that at most MAX_STEPS steps exceed, or -ENOMEM. */
static int64_t find_grain(const Path *p)
{
	CLEANUP(freep) int64_t *durations = calloc(p->steps.n + 1, sizeof(*durations));

	if (!durations)
		return -ENOMEM;

	for (size_t i = 0; i < p->steps.n; i++)
		durations[i] = p->steps.items[i].duration;
	qsort(durations, p->steps.n, sizeof(*durations), compare_durations);
	return p->steps.n > MAX_STEPS ? durations[MAX_STEPS] : 0;
}

/* MAX_CAUSES if the page does not list it. */
static size_t position_of(const Path *p, uint32_t cause)
{
	for (size_t i = 0; i < MIN(p->causes.n, (size_t)MAX_CAUSES); i++)
		if (p->causes.items[i].id == cause)
			return i;

	return MAX_CAUSES;
}

static void add_part(json_object *list, StepState state, size_t cause, int64_t time)
{
	json_object *part = json_append(list, json_object_new_array());

	json_append(part, json_object_new_string(step_state_names[state]));
	json_append(part, cause < MAX_CAUSES ? json_object_new_uint64(cause) : NULL);
	json_append(part, json_object_new_int64(time));
}

/* Returns the position of the step after the run. */
static size_t add_run(json_object *list, const Path *p, size_t i, int64_t grain)
{
	json_object *item = json_append_object(list), *parts;
	int64_t times[STEP_UNKNOWN + 1][MAX_CAUSES + 1] = {}, duration = 0;
	size_t n = 0;

	json_set_amount(item, "start_ns", p->steps.items[i].start);
	for (; i < p->steps.n && p->steps.items[i].duration <= grain; i++) {
		const Step *step = &p->steps.items[i];

		times[step->state][position_of(p, step->cause)] += step->duration;
		duration += step->duration;
		n += MAX(step->n_folded, 1U);
	}

	json_set_amount(item, "duration_ns", duration);
	json_set_number(item, "folded", n);
	parts = json_set_list(item, "parts");
	for (StepState state = 0; state <= STEP_UNKNOWN; state++)
		for (size_t cause = 0; cause <= MAX_CAUSES; cause++)
			if (times[state][cause] > 0)
				add_part(parts, state, cause, times[state][cause]);
	return i;
}

static void add_step(json_object *list, Path *p, const Step *step)
{
	keep_first(json_get(json_append(list, json_of_step(p, step)), "stack"), MAX_FRAMES);
}

static int add_steps(json_object *list, Path *p)
{
	int64_t grain = find_grain(p);

	for (size_t i = 0; grain >= 0 && i < p->steps.n;)
		if (p->steps.items[i].duration > grain)
			add_step(list, p, &p->steps.items[i++]);
		else
			i = add_run(list, p, i, grain);

	return grain < 0 ? -ENOMEM : p->graph.arena.error;
}

static int add_path(json_object *item, Path *p)
{
	json_object *to;

	if (path_find_savings(p, MAX_CAUSES) < 0)
		return log_oom();

	to = json_set(item, "path", json_of_path(p, MAX_CAUSES));
	json_set_number(to, "n_causes", p->causes.n);
	json_set_number(to, "n_waiting_for", p->pending.n);
	keep_first(json_get(to, "waiting_for"), MAX_PENDING);
	return add_steps(json_set_list(to, "steps"), p) < 0 ? log_oom() : 0;
}

static int explain(json_object *item, Boot *boot)
{
	CLEANUP(path_clear) Path path = {};
	int r = boot_need(boot, WITH_WAITS);

	if (r == 0 && !path_can_be_found(boot)) {
		json_set_string(item, "no_path", "dropped");
		return 0;
	}

	r = r ?: path_find(&path, boot, NULL);
	if (r == 0)
		return add_path(item, &path);

	/* That has been logged, and the rest of the page does without. */
	json_set_string(item, "no_path", "unreadable");
	return r == -ENOMEM ? r : 0;
}

int report_add_path(json_object *item, Boot *boot)
{
	BootParts had = boot->parts;
	int r;

	if (!boot->wait_span.is_known) {
		json_set_string(item, "no_path", "unrecorded");
		return 0;
	}

	r = explain(item, boot);
	boot_forget(boot, had);
	return r;
}
