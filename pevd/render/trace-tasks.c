/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A trace's threads. Outermost on each track is the program, within that its calls, and innermost
 * whether it was running, waiting for a CPU or asleep. A call begins and ends where a node does, so
 * these nest.
 */
#include "render/trace-parts.h"

/* Of calls within calls, only the innermost are drawn beyond it. */
#define MAX_DEPTH 8

/* A thread or a program, and then the calls that it is in. */
typedef struct Nest {
	uint32_t actors[MAX_DEPTH];
	size_t n;
} Nest;

typedef struct Tasks {
	Trace *t;
	const Graph *g;
	const char **sleep_names; /* by stack */
	uint32_t unnumbered; /* the track of the threads whose IDs are not known */
} Tasks;

static const BootActor *actor_at(const Graph *g, uint32_t position)
{
	return &g->boot->waits.actors.items[position];
}

static bool is_id(int64_t id)
{
	return id > 0 && id <= INT32_MAX;
}

/* It has the name and the IDs that it had last. */
static uint32_t add_track(Tasks *s, uint32_t first, uint32_t time)
{
	uint32_t last = s->g->roles[first].last;
	const BootActor *self = actor_at(s->g, graph_role(s->g, last)->self);
	const char *name = path_task_name(s->g, last);
	int64_t start = graph_boot_time(s->g, time);
	Perfetto *out = &s->t->out;

	if (!is_id(self->pid) || !is_id(self->tid)) {
		s->unnumbered = s->unnumbered ?: perfetto_add_track(out, 0, "Tasks without an ID");
		return perfetto_add_track(out, s->unnumbered, name);
	}

	if (self->pid == self->tid)
		perfetto_add_process(out, start, (int32_t)self->pid, name);
	return perfetto_add_thread(out, start, (int32_t)self->pid, (int32_t)self->tid, name);
}

static Nest nest_of(const Graph *g, uint32_t node)
{
	uint32_t innermost = g->nodes[node].slice.actor, at = innermost;
	Nest nest = { { g->roles[innermost].self }, 1 };

	if (!node)
		return (Nest){};

	for (; at != nest.actors[0] && nest.n < MAX_DEPTH; at = actor_at(g, at)->parent)
		nest.n++;
	at = innermost;
	for (size_t i = nest.n - 1; i > 0; i--, at = actor_at(g, at)->parent)
		nest.actors[i] = at;
	return nest;
}

static void begin_actor(Tasks *s, const TraceThread *thread, const BootActor *actor)
{
	const char *file = actor->kind == ACTOR_PROGRAM ? actor->file : NULL;

	perfetto_begin(
		&s->t->out, thread->track, graph_boot_time(s->g, thread->drawn),
		&(PerfettoEvent){
			actor_is_call(actor) ? "call" : "task",
			file		    ?:
				actor->name ?:
					      "[unknown]",
			.args = { { "kind", .text = actor_kind_names[actor->kind] },
				  { "unit", .text = actor->unit },
				  { "module",
				    .text = actor->kind == ACTOR_INITCALL ? actor->file : NULL },
				  { "device", .text = actor->device },
				  trace_number("result", actor->result) } });
}

/* Either node may be none. */
static void change_actors(Tasks *s, const TraceThread *thread, uint32_t from, uint32_t to)
{
	Nest old = nest_of(s->g, from), new = nest_of(s->g, to);
	size_t same = 0;

	while (same < MIN(old.n, new.n) && old.actors[same] == new.actors[same])
		same++;
	for (size_t i = same; i < old.n; i++)
		perfetto_end(&s->t->out, thread->track, graph_boot_time(s->g, thread->drawn));
	for (size_t i = same; i < new.n; i++)
		begin_actor(s, thread, actor_at(s->g, new.actors[i]));
}

/* What a thread did is known only since the last loss of records, and until the next. */
static BootSpan between_gaps(const BootWaits *waits, BootSpan span)
{
	size_t low = 0, high = waits->gaps.n;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (waits->gaps.items[middle].end < span.end)
			low = middle + 1;
		else
			high = middle;
	}

	if (low > 0)
		span.start = MAX(span.start, waits->gaps.items[low - 1].end);
	if (low < waits->gaps.n)
		span.end = MIN(span.end, waits->gaps.items[low].start);
	return span;
}

/* It lasts from where the thread has been drawn to. */
static void put_state(Tasks *s, TraceThread *thread, uint32_t end, const PerfettoEvent *event)
{
	BootSpan span =
		between_gaps(&s->g->boot->waits, (BootSpan){ graph_boot_time(s->g, thread->drawn),
							     graph_boot_time(s->g, end) });

	if (span.end > span.start)
		perfetto_put(&s->t->out, thread->track, span.start, span.end, event);
	thread->drawn = MAX(thread->drawn, end);
}

static const char *name_sleep(Tasks *s, uint32_t n)
{
	const char **name = &s->sleep_names[s->g->nodes[n].slice.stack];

	if (!*name) {
		const char *words = sleep_words(&s->t->arena, graph_stack(s->g, n));

		*name = arena_printf(&s->t->arena, "%s%s%s", step_state_words[STEP_SLEEPING],
				     words[0] ? " " : "", words);
	}

	return *name;
}

static void put_sleep(Tasks *s, TraceThread *thread, uint32_t n, uint32_t end)
{
	static const char *const origins[] = { [ORIGIN_TASK] = "task",
					       [ORIGIN_TIMER] = "timer",
					       [ORIGIN_DISK] = "disk",
					       [ORIGIN_INTERRUPT] = "interrupt" };
	const Slice *slice = &s->g->nodes[n].slice;
	bool was_woken = slice->input == INPUT_WOKEN;
	const char *waker = NULL;

	if (was_woken && slice->from)
		waker = slice->origin == ORIGIN_TASK ?
				path_task_name(s->g, slice->from) :
				s->g->boot->waits.origins.items[slice->from - 1];

	put_state(s, thread, end,
		  &(PerfettoEvent){ step_state_names[STEP_SLEEPING], name_sleep(s, n),
				    .args = { { "woken_by",
						.text = was_woken ? origins[slice->origin] : NULL },
					      { "waker", .text = waker },
					      { "stack", .text = graph_stack(s->g, n) } } });
}

static void put_on_cpu(Tasks *s, TraceThread *thread, StepState state, uint32_t end, uint32_t cpu)
{
	put_state(s, thread, end,
		  &(PerfettoEvent){ step_state_names[state], step_state_words[state],
				    .args = { trace_number("cpu", cpu) } });
}

static void put_node(Tasks *s, uint32_t n)
{
	const Node *node = &s->g->nodes[n];
	const Slice *slice = &node->slice;
	uint32_t first = graph_role(s->g, n)->thread;
	TraceThread *thread = &s->t->threads[first];
	bool has_queued = slice->input == INPUT_WOKEN || slice->input == INPUT_FORKED;
	uint32_t ready = has_queued ? slice->start - slice->lead : slice->start;

	if (!node->prev)
		*thread = (TraceThread){ add_track(s, first, ready), ready };
	change_actors(s, thread, node->prev, n);

	if (slice->input == INPUT_WOKEN || slice->input == INPUT_ASLEEP)
		put_sleep(s, thread, n, ready);
	if (slice->input != INPUT_RESUMED)
		thread->drawn = MAX(thread->drawn, ready);
	put_on_cpu(s, thread, STEP_RUNNABLE, slice->start, slice->cpu);
	put_on_cpu(s, thread, STEP_RUNNING, slice_end(slice), slice->cpu);

	if (n == s->g->roles[first].last)
		change_actors(s, thread, n, 0);
}

void trace_put_tasks(Trace *t)
{
	const BootWaits *waits = &t->boot->waits;
	Tasks s = { t, &t->path->graph,
		    .sleep_names =
			    trace_new_array(t, waits->stacks.n + 1, sizeof(*s.sleep_names)) };

	t->threads = trace_new_array(t, waits->actors.n, sizeof(*t->threads));
	if (!s.sleep_names || !t->threads)
		return;

	for (uint32_t n = 1; n < s.g->n_nodes && !t->out.out->error; n++)
		put_node(&s, n);
}
