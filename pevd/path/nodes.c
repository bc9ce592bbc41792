/* SPDX-License-Identifier: GPL-2.0 */
/* Reads the slices into nodes, and cuts the manager's at the marks. */
#include "path/graph.h"

/* No slice is shorter in a page. */
#define MIN_SLICE_SIZE 5

/* A node that has been cut from a slice. */
typedef struct Part {
	uint32_t slice, node;
} Part;

typedef struct Loader {
	Graph *g;
	uint32_t *nodes; /* by slice: the first that has been made of it */
	LIST(Part) parts; /* in order */
	uint32_t manager, manager_slice; /* its last node, and the slice that this is of */
	size_t next_mark, first_put_off;
} Loader;

static uint32_t add_node(Graph *g, Slice slice)
{
	Role *thread = &g->roles[g->roles[slice.actor].thread];

	g->nodes[g->n_nodes] = (Node){ slice, .prev = thread->last };
	return thread->last = g->n_nodes++;
}

/* By the clocks' small difference, a time can lie just after the slice that it belongs to. */
static Point cut_manager(Loader *l, uint32_t time)
{
	Slice *whole = &l->g->nodes[l->manager].slice;
	uint32_t end = slice_end(whole);

	time = MIN(MAX(time, whole->start), end);
	whole->length = time - whole->start;
	l->manager = add_node(l->g, (Slice){ time, end - time, .actor = whole->actor,
					     .cpu = whole->cpu });
	list_add(&l->g->arena, &l->parts, { l->manager_slice, l->manager });
	return (Point){ l->manager, time };
}

static void place_mark(Loader *l, Mark *mark)
{
	mark->point = cut_manager(l, mark->time);
	l->g->nodes[l->manager].is_mark = true;
}

/* The time of such a mark is that of the exit, which the manager has yet to hear of. */
static bool is_put_off(const Graph *g, const Mark *mark)
{
	return mark->kind == MARK_END && g->jobs.items[mark->job].is_traced;
}

static void place_marks(Loader *l, uint64_t before)
{
	Graph *g = l->g;

	for (; l->next_mark < g->marks.n && g->marks.items[l->next_mark].time < before;
	     l->next_mark++) {
		Mark *mark = &g->marks.items[l->next_mark];

		if (mark->kind <= MARK_EXEC)
			mark->point = (Point){ g->roles[mark->thread].last, mark->time };
		else if (l->manager && graph_role(g, l->manager)->is_manager &&
			 !(is_put_off(g, mark) && mark->time >= graph_end_of(g, l->manager).time))
			place_mark(l, mark);
	}
}

static bool may_be_cut(const Graph *g, uint32_t actor)
{
	return g->boot->waits.actors.items[actor].tid == 1 || g->roles[actor].is_manager;
}

/* The node that has that moment of the slice. */
static uint32_t find_node(const Loader *l, uint32_t slice, uint32_t time)
{
	const Node *nodes = l->g->nodes;
	size_t low = 0,
	       high = may_be_cut(l->g, nodes[l->nodes[slice]].slice.actor) ? l->parts.n : 0;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		Part part = l->parts.items[middle];

		if (part.slice < slice ||
		    (part.slice == slice && nodes[part.node].slice.start <= time))
			low = middle + 1;
		else
			high = middle;
	}

	return low > 0 && l->parts.items[low - 1].slice == slice ? l->parts.items[low - 1].node :
								   l->nodes[slice];
}

static void add_slice(Loader *l, Slice slice, uint32_t number)
{
	Graph *g = l->g;

	place_marks(l, slice.start);
	if (slice.origin == ORIGIN_TASK && slice.from)
		slice.from = find_node(l, slice.from, slice.start - slice.lead);

	g->n_cpus = MAX(g->n_cpus, slice.cpu + 1U);
	l->nodes[number] = add_node(g, slice);
	if (!may_be_cut(g, slice.actor))
		return;

	l->manager = l->nodes[number];
	l->manager_slice = number;
	for (; l->first_put_off < l->next_mark; l->first_put_off++) {
		Mark *mark = &g->marks.items[l->first_put_off];

		if (is_put_off(g, mark) && !mark->point.node)
			place_mark(l, mark);
	}
}

int graph_load_nodes(Graph *g)
{
	SliceReader reader = { .boot = g->boot };
	size_t room = 0;
	Loader l = { .g = g };
	Slice slice;
	int r;

	/* What is not used of it is never touched. */
	FOR_EACH(page, g->boot->waits.pages)
		room += strlen(*page) / MIN_SLICE_SIZE;
	room = MIN(room, SLICES_MAX) + g->marks.n + 1;
	g->nodes = calloc(room, sizeof(*g->nodes));
	g->scratch = l.nodes = calloc(room, sizeof(*g->scratch));
	if (!g->nodes || !g->scratch)
		return -ENOMEM;

	g->n_nodes = 1;
	while ((r = slices_next(&reader, &slice)) > 0)
		add_slice(&l, slice, reader.n);
	if (r == 0)
		place_marks(&l, UINT64_MAX);
	return r;
}
