/* SPDX-License-Identifier: GPL-2.0 */
/* A trace's critical path: its steps within their causes, and arrows from task to task. */
#include "render/trace-parts.h"

static int64_t end_of(const Step *step)
{
	return step->start + step->duration;
}

static const char *cause_name(const Graph *g, const Step *step)
{
	return graph_name(g, graph_cause(g, step->cause)->name);
}

static void put_step(Trace *t, uint32_t track, const Step *step)
{
	StepWords words = path_step_words(t->path, step);
	const char *name = words.reason;

	if (step->state == STEP_RUNNING)
		name = arena_printf(&t->arena, "%s: running", words.task);
	else if (step->state != STEP_UNKNOWN)
		name = arena_printf(&t->arena, "%s: %s %s", words.task,
				    step_state_words[step->state], words.reason);

	perfetto_put(&t->out, track, step->start, end_of(step),
		     &(PerfettoEvent){
			     "step", name,
			     .args = { { "state", .text = step_state_names[step->state] },
				       { "task", .text = words.task },
				       { "unit", .text = words.unit },
				       { "initcall", .text = words.initcall },
				       { "reason", .text = words.reason },
				       { "stack", .text = words.stack },
				       { "cause", .text = cause_name(&t->path->graph, step) },
				       { "folded", NULL, step->n_folded > 0, step->n_folded } } });
}

static void begin_cause(Trace *t, uint32_t track, const Step *step, const char *text)
{
	const Graph *g = &t->path->graph;
	const struct CauseKeyKey *key = graph_cause(g, step->cause);

	perfetto_begin(&t->out, track, step->start,
		       &(PerfettoEvent){ "cause", cause_name(g, step) ?: "unexplained",
					 .args = { { "kind", .text = cause_kind_names[key->kind] },
						   { "unit", .text = graph_name(g, key->unit) },
						   { "text", .text = text } } });
}

void trace_put_steps(Trace *t)
{
	Path *p = t->path;
	const char **texts = trace_new_array(t, p->graph.causes.n, sizeof(*texts));
	uint32_t track = perfetto_add_track(&t->out, t->overview, "Critical path");

	if (!texts)
		return;

	FOR_EACH(cause, p->causes)
		texts[cause->id] = path_cause_text(p, cause);

	FOR_EACH(step, p->steps) {
		if (step == p->steps.items || step[-1].cause != step->cause)
			begin_cause(t, track, step, texts[step->cause]);
		put_step(t, track, step);
		if (step == list_last(p->steps) || step[1].cause != step->cause)
			perfetto_end(&t->out, track, end_of(step));
	}
}

static uint32_t track_of(const Trace *t, const Step *step)
{
	return step->node ? t->threads[graph_role(&t->path->graph, step->node)->thread].track : 0;
}

/*
 * A task runs on after it has woken another, and may wake many in one slice. So each arrow has its own
 * two instants. None leads over an unexplained span.
 */
void trace_put_flows(Trace *t)
{
	const Graph *g = &t->path->graph;

	for (size_t i = 1; !t->arena.error && i < t->path->steps.n; i++) {
		const Step *to = &t->path->steps.items[i], *from = to - 1;

		if (!from->node || !to->node || track_of(t, from) == track_of(t, to))
			continue;

		perfetto_put(
			&t->out, track_of(t, from), to->start, to->start,
			&(PerfettoEvent){ "flow", "the path leaves",
					  .args = { { "to", .text = path_task_name(g, to->node) } },
					  .flow_out = i });
		perfetto_put(&t->out, track_of(t, to), to->start, to->start,
			     &(PerfettoEvent){
				     "flow", "the path arrives",
				     .args = { { "from", .text = path_task_name(g, from->node) } },
				     .flow_in = i });
	}
}
