/* SPDX-License-Identifier: GPL-2.0 */
/* Gives each node a cause: the thing that a person would change to be rid of it. */
#include "path/graph.h"

/* The manager does all sorts of things, so its cause changes from node to node. */
typedef struct Labels {
	Graph *g;
	uint32_t self, cause;
	bool is_starting; /* it has not begun its jobs */
} Labels;

static uint32_t systemd_cause(Graph *g, const char *name, uint32_t unit)
{
	return graph_add_cause(g, CAUSE_SYSTEMD, name, unit);
}

static uint32_t cause_of_call(Graph *g, const BootActor *call)
{
	switch (call->kind) {
	case ACTOR_INITCALL:
		return graph_add_cause(g, call->file ? CAUSE_MODULE : CAUSE_INITCALL,
				       call->file ?: call->name, 0);
	case ACTOR_PROBE:
		return graph_add_cause(g, CAUSE_DRIVER, call->name, 0);
	default:
		return graph_add_cause(g, call->kind == ACTOR_ASYNC ? CAUSE_ASYNC : CAUSE_WORK,
				       call->name, 0);
	}
}

/* One that there is for each CPU, as in "ksoftirqd/1", is one cause. */
static uint32_t cause_of_kernel_thread(Graph *g, const BootActor *actor)
{
	const char *name = actor->name;

	if (actor->pid == 1)
		name = "kernel_init";
	else if (name && strchr(name, '/') && !startswith(name, "irq/") &&
		 !startswith(name, "jbd2/"))
		name = arena_copy_bytes(&g->arena, name, strcspn(name, "/"));

	return graph_add_cause(g, CAUSE_KERNEL, name, 0);
}

/* 0 for a child of the manager's that goes on with what that was doing. */
static uint32_t cause_of_actor(Graph *g, const BootActor *actor, const Role *role)
{
	const BootActor *program = role->program < 0 ? NULL :
						       &g->boot->waits.actors.items[role->program];

	if (actor_is_call(actor))
		return cause_of_call(g, actor);
	if (program)
		return graph_add_cause(g,
				       role->is_generator ? CAUSE_GENERATOR :
				       role->is_helper	  ? CAUSE_HELPER :
							    CAUSE_COMMAND,
				       program->file ?: program->name,
				       role->is_helper ? 0 : role->unit);
	if (role->runs_generators)
		return systemd_cause(g, "systemd: running generators", 0);
	if (actor->is_kernel || actor->pid == 1 ||
	    (actor->parent >= 0 && g->boot->waits.actors.items[actor->parent].is_kernel))
		return cause_of_kernel_thread(g, actor);
	if (role->is_started)
		return role->unit ? systemd_cause(g, SYSTEMD_JOB_CAUSE, role->unit) : 0;

	return actor->parent < 0 ? graph_add_cause(g, CAUSE_COMMAND, actor->name, role->unit) : 0;
}

static bool is_input(const Node *node)
{
	return node->link == LINK_SERVED || node->link == LINK_OUTSIDE;
}

/* What the manager has done since its last input or mark turns out to have been for this. */
static void relabel(Labels *l, uint32_t n, uint32_t cause)
{
	Node *nodes = l->g->nodes;

	for (n = nodes[n].prev; n && nodes[n].cause != cause; n = nodes[n].prev) {
		/* The sleep before it stays a timer's. */
		if (nodes[n].link == LINK_OUTSIDE)
			nodes[n].also = systemd_cause(l->g, SYSTEMD_TIMER_CAUSE,
						      graph_cause(l->g, cause)->unit);

		nodes[n].cause = cause;
		if (is_input(&nodes[n]) || nodes[n].is_mark)
			break;
	}
}

static uint32_t cause_of_input(Graph *g, uint32_t n)
{
	uint32_t sender = graph_sender(g, n).node;
	const char *unit = sender ? graph_name(g, graph_role(g, sender)->unit) : NULL;

	if (!sender)
		return systemd_cause(g, "systemd: timers", 0);
	if (unit && streq(unit, "systemd-udevd.service"))
		return systemd_cause(g, "systemd: following devices", 0);

	return systemd_cause(g, SYSTEMD_REQUEST_CAUSE, graph_role(g, sender)->unit);
}

static uint32_t cause_of_mark(Graph *g, const Mark *mark)
{
	const Job *job = mark->job < 0 ? NULL : &g->jobs.items[mark->job];

	if (!job)
		return systemd_cause(g, "systemd: finishing the boot", 0);

	return job_is_device(job) ? systemd_cause(g, "systemd: following devices", 0) :
				    systemd_cause(g, SYSTEMD_JOB_CAUSE, job->unit);
}

static void label_manager(Labels *l, uint32_t n)
{
	const Mark *mark = graph_mark_of(l->g, n);
	uint32_t sender = graph_sender(l->g, n).node;
	const Node *node = &l->g->nodes[n];
	Graph *g = l->g;

	if (node->slice.actor != l->self) {
		if (l->cause)
			relabel(l, n, systemd_cause(g, "systemd: switching root", 0));
		*l = (Labels){ g, node->slice.actor, systemd_cause(g, "systemd: starting up", 0),
			       true };
	}

	if (mark && (mark->kind == MARK_BEGIN || !l->is_starting)) {
		l->cause = cause_of_mark(g, mark);
		if (!l->is_starting)
			relabel(l, n, l->cause);
		l->is_starting = false;
	} else if (is_input(node)) {
		l->cause = cause_of_input(g, n);
	} else if (sender && node->link == LINK_WOKEN && graph_role(g, sender)->runs_generators) {
		l->cause = systemd_cause(
			g, l->is_starting ? "systemd: loading units" : SYSTEMD_RELOAD_CAUSE, 0);
		if (!l->is_starting)
			relabel(l, n, l->cause);
	}

	g->nodes[n].cause = l->cause;
}

/* `disks` has those that are known, by their origins. */
static uint32_t cause_of_disk(Graph *g, uint32_t *disks, uint32_t origin)
{
	if (origin && !disks[origin])
		disks[origin] =
			graph_add_cause(g, CAUSE_DISK, g->boot->waits.origins.items[origin - 1], 0);

	return disks[origin];
}

void graph_name_causes(Graph *g)
{
	CLEANUP(freep) uint32_t *disks = calloc(g->boot->waits.origins.n + 1, sizeof(*disks));
	Labels labels = { g, .self = UINT32_MAX };

	if (!disks) {
		g->arena.error = -ENOMEM;
		return;
	}

	for (uint32_t n = 1; n < g->n_nodes; n++) {
		if (g->nodes[n].link == LINK_OUTSIDE)
			g->nodes[n].also = 0;
		if (graph_role(g, n)->is_manager && !actor_is_call(graph_actor(g, n)))
			label_manager(&labels, n);
	}

	for (uint32_t n = 1; n < g->n_nodes; n++) {
		Role *role = graph_role(g, n);
		Node *node = &g->nodes[n];

		if (!node->cause && !role->cause)
			role->cause = cause_of_actor(g, graph_actor(g, n), role) ?:
					      g->nodes[graph_sender(g, n).node].cause;
		node->cause = node->cause ?: role->cause;

		if (node->slice.origin == ORIGIN_DISK &&
		    (node->link == LINK_SLEPT || node->link == LINK_OUTSIDE))
			node->also = cause_of_disk(g, disks, node->slice.from);
	}
}
