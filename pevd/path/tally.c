/* SPDX-License-Identifier: GPL-2.0 */
/* Adds the path's stretches up by cause, and joins them into steps. */
#include "path/path.h"

/* A shorter sleep is a delay for the hardware, and no polling. */
#define MIN_POLL_NS 1000000
#define FIRST_GRAIN_NS 16000

Cause *tally_cause(PathTally *t, uint32_t id)
{
	static Cause spare;
	Path *p = t->path;

	while (p->causes.n <= id && !p->graph.arena.error)
		list_add(&p->graph.arena, &p->causes, { p->causes.n, .saving = UNKNOWN });

	return id < p->causes.n ? &p->causes.items[id] : &spare;
}

/* It counts the sleeps of one length, and changes to another if that has taken more time. */
static void count_poll(Cause *cause, int64_t duration)
{
	if (llabs(duration - cause->poll) <= cause->poll / 4) {
		cause->n_polls++;
	} else if (cause->n_polls * cause->poll < 2 * duration) {
		cause->poll = duration;
		cause->n_polls = 1;
	}
}

static void add_to_cause(PathTally *t, const Step *step, uint32_t waiter)
{
	Manner manner = step->state == STEP_SLEEPING ? MANNER_ASLEEP :
			step->behind		     ? MANNER_HOGGING :
						       MANNER_RUNNING;
	const Node *node = &t->path->graph.nodes[step->node];
	SleepKind kind = graph_sleep_kind(&t->path->graph, step->node);
	Cause *cause = tally_cause(t, step->cause);

	cause->time += step->duration;
	cause->manners[manner].time += step->duration;
	if (step->duration > cause->manners[manner].longest) {
		cause->manners[manner].longest = step->duration;
		cause->manners[manner].node = step->behind ?: step->node;
		cause->manners[manner].waiter = step->behind ? step->node : waiter;
	}
	if (manner == MANNER_ASLEEP && node->link == LINK_SLEPT &&
	    node->slice.origin == ORIGIN_TIMER && (kind == SLEEP_TIMER || kind == SLEEP_POLL) &&
	    step->duration >= MIN_POLL_NS)
		count_poll(cause, step->duration);
}

/* A disk has no unit, so its time is that of whoever waited for it. */
static void add_to_shares(Path *p, const Step *step)
{
	Graph *g = &p->graph;
	uint32_t owner = step->behind ?: step->node;
	uint32_t cause = graph_cause(g, step->cause)->kind == CAUSE_DISK ? g->nodes[owner].cause :
									   step->cause;
	struct PathShareKey key = { step->cause, graph_cause(g, cause)->unit, 0,
				    graph_role(g, owner)->initcall };

	FOR_EACH(phase, g->boot->phases) {
		int64_t time = MIN(step->start + step->duration, phase->end) -
			       MAX(step->start, phase->start);
		int position;

		key.phase = phase->phase;
		position = time > 0 ? TABLE_ADD(&p->shares, PathShare, &key) : 0;
		if (position < 0) {
			g->arena.error = position;
		} else if (time > 0) {
			PathShare *share = table_at(&p->shares, position);

			share->time += time;
			share->asleep += step->state == STEP_SLEEPING ? time : 0;
		}
	}
}

static bool goes_on_in(const Graph *g, const Step *a, const Step *b)
{
	return a->state == b->state && a->cause == b->cause && a->state != STEP_SLEEPING &&
	       !b->n_folded && g->nodes[a->node].slice.actor == g->nodes[b->node].slice.actor &&
	       !a->behind == !b->behind &&
	       g->nodes[a->behind].slice.actor == g->nodes[b->behind].slice.actor;
}

static bool can_fold(const PathTally *t, const Step *a, const Step *b)
{
	return a->duration < t->grain && b->duration < t->grain &&
	       (a->state == STEP_UNKNOWN) == (b->state == STEP_UNKNOWN);
}

/* Returns false if it needs a step of its own. */
static bool join_step(PathTally *t, Step *later, const Step *step)
{
	Step joined = step->duration > t->longest ? *step : *later;

	if (!(goes_on_in(&t->path->graph, step, later) || can_fold(t, step, later)))
		return false;

	if (!goes_on_in(&t->path->graph, step, later) || step->n_folded)
		joined.n_folded = MAX(later->n_folded, 1U) + MAX(step->n_folded, 1U);
	joined.start = step->start;
	joined.duration = later->duration + step->duration;
	t->longest = MAX(t->longest, step->duration);
	*later = joined;
	return true;
}

static void fold_steps(PathTally *t)
{
	Path *p = t->path;
	size_t n = 0;

	t->grain = MAX(2 * t->grain, FIRST_GRAIN_NS);
	FOR_EACH(step, p->steps)
		if (n == 0 || !join_step(t, &p->steps.items[n - 1], step)) {
			t->longest = step->duration;
			p->steps.items[n++] = *step;
		}

	p->steps.n = n;
}

void tally_add(PathTally *t, Step step, uint32_t waiter)
{
	Path *p = t->path;

	if (step.state == STEP_UNKNOWN) {
		p->unexplained += step.duration;
	} else {
		add_to_cause(t, &step, waiter);
		add_to_shares(p, &step);
	}

	if (p->steps.n > 0 && join_step(t, list_last(p->steps), &step))
		return;

	t->longest = step.duration;
	list_add(&p->graph.arena, &p->steps, step);
	/* Unknown steps are never folded into known ones, so this may not get far. */
	while (p->steps.n == PATH_MAX_STEPS && t->grain < p->end - p->start)
		fold_steps(t);
}

static int compare_causes(const void *left, const void *right)
{
	const Cause *a = left, *b = right;

	return COMPARE(b->time, a->time) ?: COMPARE(a->id, b->id);
}

void tally_finish(PathTally *t)
{
	Path *p = t->path;
	CLEANUP(freep) int32_t *positions = calloc(p->causes.n + 1, sizeof(*positions));

	if (!positions || p->graph.arena.error) {
		p->graph.arena.error = -ENOMEM;
		return;
	}

	for (size_t i = 0; i < p->steps.n / 2; i++) {
		Step step = p->steps.items[i];

		p->steps.items[i] = p->steps.items[p->steps.n - 1 - i];
		p->steps.items[p->steps.n - 1 - i] = step;
	}

	list_sort(p->causes, compare_causes);
	while (p->causes.n > 0 && list_last(p->causes)->time == 0)
		p->causes.n--;

	FOR_EACH(cause, p->causes)
		positions[cause->id] = (int32_t)(cause - p->causes.items);
	FOR_EACH(step, p->steps)
		step->position = step->cause ? positions[step->cause] : -1;
}
