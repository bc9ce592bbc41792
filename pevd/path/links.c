/* SPDX-License-Identifier: GPL-2.0 */
/* Links each node by how its thread came to run. */
#include "path/graph.h"

/* So many processes that are not its own make a server of whoever they wake. */
#define MIN_CLIENTS 3
#define MAX_DESCENT 16
/* A shorter sleep within the kernel is taken for a collision, and no dependency. */
#define MAX_HELD_US 50000
/* From a look at its sockets to the sleep. */
#define MAX_SLEEP_DELAY_US 1000
/* Nodes from an interrupt to the task that it is passed on to. */
#define MAX_RELAYS 8

typedef struct Serving {
	int64_t clients[MIN_CLIENTS];
	uint32_t n_clients;
	uint32_t base; /* the node with which it was ready to serve, or 0 */
	uint32_t idle_since; /* when it last had nothing to do */
	uint32_t last_answer; /* the last that a child of its own set off */
} Serving;

static bool descends_from(const Graph *g, uint32_t actor, uint32_t ancestor)
{
	int32_t at = (int32_t)actor;

	for (int n = 0; at > (int32_t)ancestor && n < MAX_DESCENT; n++)
		at = g->boot->waits.actors.items[at].parent;

	return at == (int32_t)ancestor;
}

static bool was_polling(const Graph *g, uint32_t n)
{
	return g->nodes[n].slice.input == INPUT_WOKEN && graph_sleep_kind(g, n) == SLEEP_POLL;
}

static void count_client(Graph *g, Serving *serving, uint32_t n, uint32_t sender)
{
	const BootActor *client = graph_actor(g, sender);
	uint32_t self = graph_role(g, n)->self;

	if (client->is_kernel || client->pid == graph_actor(g, n)->pid ||
	    descends_from(g, g->nodes[sender].slice.actor, self))
		return;
	for (uint32_t i = 0; i < serving->n_clients; i++)
		if (serving->clients[i] == client->pid)
			return;

	serving->clients[serving->n_clients++] = client->pid;
	g->roles[self].is_server = serving->n_clients == MIN_CLIENTS;
}

static void find_servers(Graph *g, Serving *servings)
{
	for (uint32_t n = 1; n < g->n_nodes; n++) {
		uint32_t self = graph_role(g, n)->self, sender = graph_sender(g, n).node;

		if (sender && !g->roles[self].is_server && !g->roles[self].is_udev_worker &&
		    (g->nodes[n].slice.input == INPUT_TAKEN || was_polling(g, n)))
			count_client(g, &servings[self], n, sender);
	}
}

/* If a kernel thread has only passed a disk's interrupt on, the task waited for that disk. */
static void skip_relays(Graph *g, Slice *slice)
{
	uint32_t at = slice->from;

	for (int i = 0; i < MAX_RELAYS && at && graph_actor(g, at)->is_kernel; i++) {
		const Slice *relay = &g->nodes[at].slice;

		if (relay->origin == ORIGIN_DISK) {
			slice->origin = ORIGIN_DISK;
			slice->from = relay->from;
			return;
		}
		at = slice_has_sender(relay) ? graph_sender(g, at).node : g->nodes[at].prev;
	}
}

/* The unit's time to start or to stop has run out, and systemd has ended a sleep that would go on. */
static bool has_timed_out(const Graph *g, uint32_t n, Point sender)
{
	const Job *job;

	if (!g->nodes[n].slice.was_killed || !graph_role(g, sender.node)->is_manager)
		return false;

	for (int i = 0; i < MAX_RELAYS && g->nodes[sender.node].link == LINK_OWN; i++)
		sender.node = g->nodes[sender.node].prev;
	if (g->nodes[sender.node].link == LINK_OUTSIDE)
		return true;

	job = graph_find_job(g, graph_role(g, n)->unit, graph_boot_time(g, sender.time));
	return job && known(job->is.start) &&
	       (!known(job->is.end) || job->is.end >= graph_boot_time(g, sender.time));
}

static Link link_of_sleep(Graph *g, uint32_t n)
{
	Node *node = &g->nodes[n];
	SleepKind kind = graph_sleep_kind(g, n);
	Point sender;

	if (kind == SLEEP_DISK && node->slice.origin == ORIGIN_TASK)
		skip_relays(g, &node->slice);

	sender = graph_sender(g, n);
	if (!node->prev)
		return sender.node ? LINK_WOKEN : LINK_UNSEEN;
	if (!sender.node || kind == SLEEP_RCU || has_timed_out(g, n, sender))
		return LINK_SLEPT;
	if (kind == SLEEP_KERNEL_LOCK || kind == SLEEP_DISK ||
	    (node->slice.was_blocked && kind != SLEEP_CHILD &&
	     sender.time < graph_end_of(g, node->prev).time + MAX_HELD_US))
		return LINK_HELD;

	return LINK_WOKEN;
}

/* systemd's event loop is in epoll. Before that, it asks the console and polls for the answer. */
static bool is_manager_asking(const Graph *g, uint32_t n)
{
	return graph_role(g, n)->is_manager && was_polling(g, n) &&
	       strstr(graph_stack(g, n), "do_sys_poll");
}

/* Whether the node begins a new piece of a server's work. */
static bool is_request(const Graph *g, uint32_t n, Serving *serving)
{
	const BootActor *actor = graph_actor(g, n);
	const Node *node = &g->nodes[n];

	if (node->slice.input == INPUT_QUEUED)
		return true;
	if (!g->roles[graph_role(g, n)->self].is_server || actor_is_call(actor))
		return false;
	if (actor->is_kernel)
		return node->slice.input == INPUT_WOKEN && !node->slice.was_blocked;

	if (!serving->base && is_manager_asking(g, n))
		return false;

	/* Until then it is starting, and a request waits for that. */
	if (!serving->base && (was_polling(g, n) || node->is_mark))
		serving->base = node->prev;

	if (was_polling(g, n))
		serving->idle_since = graph_end_of(g, node->prev).time;

	/* What it has slept over is not what it is working for. */
	return was_polling(g, n) ||
	       (serving->base && node->slice.input == INPUT_TAKEN &&
		graph_sender(g, n).time + MAX_SLEEP_DELAY_US >= serving->idle_since);
}

static void link_request(Graph *g, uint32_t n, Serving *serving)
{
	uint32_t sender = graph_sender(g, n).node;
	const Role *role = graph_role(g, n);
	Node *node = &g->nodes[n];

	node->link = sender ? LINK_SERVED : LINK_OUTSIDE;
	node->also = serving->base;

	/* udevd's queue is empty only when the last of its workers is done, whichever that is. */
	if (sender && serving->base && !role->is_manager &&
	    descends_from(g, g->nodes[sender].slice.actor, role->self)) {
		node->also = serving->last_answer ?: serving->base;
		serving->last_answer = n;
	}
}

static Link link_of(Graph *g, uint32_t n)
{
	const Node *node = &g->nodes[n];

	switch (node->slice.input) {
	case INPUT_WOKEN:
		return link_of_sleep(g, n);
	case INPUT_FORKED:
		return graph_sender(g, n).node ? LINK_WOKEN : LINK_UNSEEN;
	case INPUT_UNSEEN:
		return LINK_UNSEEN;
	case INPUT_ASLEEP:
		return node->prev ? LINK_SLEPT : LINK_UNSEEN;
	default:
		return node->prev ? LINK_OWN : LINK_UNSEEN;
	}
}

void graph_link_nodes(Graph *g)
{
	CLEANUP(freep) Serving *servings = calloc(g->boot->waits.actors.n + 1, sizeof(*servings));

	if (!servings) {
		g->arena.error = -ENOMEM;
		return;
	}

	find_servers(g, servings);
	for (uint32_t n = 1; n < g->n_nodes; n++) {
		Serving *serving = &servings[graph_role(g, n)->self];

		if (is_request(g, n, serving) &&
		    !(graph_sender(g, n).node && has_timed_out(g, n, graph_sender(g, n))))
			link_request(g, n, serving);
		else
			g->nodes[n].link = link_of(g, n);
	}
}

static void find_effects(Graph *g)
{
	for (uint32_t n = g->n_nodes - 1; n > 0; n--) {
		const Node *node = &g->nodes[n];

		if (!graph_actor(g, n)->is_kernel)
			g->nodes[graph_sender(g, n).node].has_effect = true;
		if (node->has_effect && node->link == LINK_OWN)
			g->nodes[node->prev].has_effect = true;
	}
}

/* Whether a server has woken a process or a thread of its own. */
static bool is_helping(const Graph *g, uint32_t n, uint32_t sender)
{
	uint32_t self = graph_role(g, sender)->self;

	return g->roles[self].is_server && !graph_role(g, sender)->is_manager &&
	       !graph_actor(g, sender)->is_kernel && !graph_role(g, n)->is_udev_worker &&
	       descends_from(g, g->nodes[n].slice.actor, self);
}

/*
 * A task that is woken needed its own past as well. But one that polls for an answer also wakes in vain:
 * by its timeout, by news from outside, or by a broadcast that it does nothing about. The answer could
 * have come before that. And a task can be killed at any time.
 */
void graph_link_waiters(Graph *g)
{
	uint32_t *anchors = g->scratch; /* by node: the last one that was not in vain */

	find_effects(g);
	anchors[0] = 0;
	for (uint32_t n = 1; n < g->n_nodes; n++) {
		Node *node = &g->nodes[n];
		Inputs in = graph_inputs(g, n);
		bool is_adrift = g->nodes[in.main.node].is_adrift, is_in_vain;

		/* A server's chores are no reason for what it does next, whoever does them for it. */
		if (node->link == LINK_WOKEN && node->prev && is_adrift &&
		    is_helping(g, n, in.main.node))
			node->link = LINK_SERVED;

		if (node->link == LINK_WOKEN && !node->slice.was_killed)
			node->also = was_polling(g, n) ? anchors[node->prev] : node->prev;

		if (was_polling(g, n))
			is_in_vain = node->link == LINK_SLEPT ||
				     (node->link == LINK_WOKEN && (is_adrift || !node->has_effect));
		else
			is_in_vain = node->link == LINK_OWN && anchors[node->prev] != node->prev;
		anchors[n] = is_in_vain ? anchors[node->prev] : n;

		node->is_adrift = node->link == LINK_OUTSIDE ||
				  (node->link == LINK_WOKEN && node->prev ?
					   g->nodes[node->prev].is_adrift && is_adrift :
					   is_adrift);
	}
}
