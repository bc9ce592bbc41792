/* SPDX-License-Identifier: GPL-2.0 */
/* The path's steps, in words. */
#include "path/path.h"

#include <ctype.h>

const char *const step_state_names[] = {
	[STEP_RUNNING] = "running",
	[STEP_RUNNABLE] = "runnable",
	[STEP_SLEEPING] = "sleeping",
	[STEP_UNKNOWN] = "unknown",
};

const char *const step_state_words[] = {
	[STEP_RUNNING] = "running",
	[STEP_RUNNABLE] = "waiting for a CPU",
	[STEP_SLEEPING] = "asleep",
	[STEP_UNKNOWN] = "unknown",
};

const char *path_task_name(const Graph *g, uint32_t node)
{
	return graph_actor_at(g, graph_role(g, node)->self)->name ?: "[unknown]";
}

const char *path_name_device(Arena *arena, const char *unit)
{
	static const char *const tags[][2] = { { "/dev/disk/by-label/", "LABEL=" },
					       { "/dev/disk/by-uuid/", "UUID=" },
					       { "/dev/disk/by-partlabel/", "PARTLABEL=" },
					       { "/dev/disk/by-partuuid/", "PARTUUID=" } };
	const char *end = strrchr(unit, '.') ?: unit;
	char path[256] = "/";
	size_t n = 1;

	for (; unit < end && n < sizeof(path) - 1; unit++)
		if (unit[0] == '\\' && unit[1] == 'x' && isxdigit(unit[2]) && isxdigit(unit[3])) {
			path[n++] = (char)strtoul((char[]){ unit[2], unit[3], 0 }, NULL, 16);
			unit += 3;
		} else {
			path[n++] = (char)(*unit == '-' ? '/' : *unit);
		}

	for (size_t i = 0; i < ELEMENTSOF(tags); i++)
		if (startswith(path, tags[i][0]))
			return arena_printf(arena, "the disk %s%s", tags[i][1],
					    arena_escape(arena, startswith(path, tags[i][0])));

	return arena_printf(arena, "the device %s", arena_escape(arena, path));
}

/* Whether the last thing that the event loop had taken in by that node was a timer, and no request. */
static bool acts_on_timer(const Graph *g, uint32_t n)
{
	for (int back = 0; n && back < MAX_NODES_TO_KILL; back++, n = g->nodes[n].prev) {
		const Slice *slice = &g->nodes[n].slice;

		if (slice->input == INPUT_TAKEN)
			break;
		if (slice->input == INPUT_WOKEN && graph_sleep_kind(g, n) == SLEEP_POLL)
			return slice->origin == ORIGIN_TIMER;
	}

	return false;
}

const char *path_say_sleep(Graph *g, uint32_t n, uint32_t cause)
{
	const struct CauseKeyKey *key = graph_cause(g, cause);
	const Slice *slice = &g->nodes[n].slice;
	const char *words = sleep_words(&g->arena, graph_stack(g, n));

	if (key->kind == CAUSE_DEVICE)
		return arena_printf(&g->arena, "for %s",
				    path_name_device(&g->arena, graph_name(g, key->name)));
	if (key->kind == CAUSE_DISK)
		return arena_printf(&g->arena, "for the disk %s", graph_name(g, key->name));
	if (slice->was_killed && graph_role(g, graph_sender(g, n).node)->is_manager)
		return arena_printf(
			&g->arena, "%s%suntil systemd killed it%s", words, words[0] ? " " : "",
			acts_on_timer(g, graph_sender(g, n).node) ? " for a timeout" : "");
	if (slice->origin == ORIGIN_TIMER && graph_sleep_kind(g, n) != SLEEP_RCU &&
	    graph_sleep_kind(g, n) != SLEEP_THROTTLE)
		return graph_sleep_kind(g, n) == SLEEP_TIMER || !words[0] ?
			       "on a timer" :
			       arena_printf(&g->arena, "%s until a timeout", words);
	if (slice->origin == ORIGIN_INTERRUPT && slice->from && graph_sleep_kind(g, n) != SLEEP_RCU)
		return arena_printf(&g->arena, "%s%suntil the interrupt %s", words,
				    words[0] ? " " : "",
				    g->boot->waits.origins.items[slice->from - 1]);

	return words[0]			    ? words :
	       graph_actor(g, n)->is_kernel ? "while idle" :
					      "in an unknown place";
}

const char *path_say_task(Graph *g, uint32_t n)
{
	const char *unit = graph_name(g, graph_role(g, n)->unit);

	if (actor_is_call(graph_actor(g, n)) && graph_actor(g, n)->name)
		return arena_printf(&g->arena, "%s in %s", path_task_name(g, n),
				    graph_actor(g, n)->name);

	return unit ? arena_printf(&g->arena, "%s of %s", path_task_name(g, n), unit) :
		      path_task_name(g, n);
}

StepWords path_step_words(Path *p, const Step *step)
{
	Graph *g = &p->graph;
	const Role *role = step->node ? graph_role(g, step->node) : NULL;
	StepWords words = {};

	if (!role)
		return (StepWords){ .reason = step->start < g->boot->wait_span.since ?
						      "before the waits were recorded" :
					      step->start >= g->boot->wait_span.until ?
						      "after the log of waits had ended" :
						      "not recorded" };

	words.task = path_task_name(g, step->node);
	words.initcall = role->initcall < 0 ? NULL : graph_actor_at(g, role->initcall)->name;
	words.unit = graph_name(g, role->unit);
	if (role->is_manager)
		words.unit = graph_name(
			g, graph_cause(g, step->behind ? g->nodes[step->node].cause : step->cause)
				   ->unit);

	if (step->state == STEP_SLEEPING) {
		words.reason = path_say_sleep(g, step->node, step->cause);
		words.stack = graph_stack(g, step->node);
	} else if (step->state == STEP_RUNNABLE) {
		words.reason = step->behind ? arena_printf(&g->arena, "behind %s",
							   path_say_task(g, step->behind)) :
					      "while an idle CPU woke up";
	} else {
		words.reason =
			arena_copy(&g->arena, graph_name(g, graph_cause(g, step->cause)->name));
	}

	return words;
}
