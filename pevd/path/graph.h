/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/pool.h"
#include "model/slices.h"
#include "path/sleeps.h"

/*
 * A boot as a graph: each slice is a node, linked to what it had to wait for. A link always leads to a
 * node with a lower number, and 0 is none. Times are those of slices.
 *
 * The last task to wake another is not always what that one waited for. A server, such as systemd,
 * udevd, the bus or a kernel worker, does unrelated things in turn. So what it does is linked to the
 * request that it has just taken, and not to what it did before. systemd's slices are also cut where
 * a job begins or ends, and linked there by the jobs' order.
 */

typedef struct Point {
	uint32_t node, time;
} Point;

typedef enum Link {
	LINK_OWN, /* the thread just goes on */
	LINK_SLEPT, /* it slept of its own accord, or for a device */
	LINK_WOKEN, /* it waited for its waker, or was made by it */
	LINK_HELD, /* it goes on, after its waker was in its way for a while */
	LINK_SERVED, /* a server takes a request, perhaps after other work */
	LINK_OUTSIDE, /* a timer or an interrupt rouses an idle server; for whom is not known */
	LINK_JOINT, /* as its Joint says */
	LINK_UNSEEN,
} Link;

typedef struct Node {
	Slice slice;
	uint32_t prev; /* of its thread */
	/*
	 * A node whose end it needed as well. With LINK_JOINT it is a joint's position, and with
	 * LINK_SLEPT or LINK_OUTSIDE the cause of the sleep, if that is not its own.
	 */
	uint32_t also;
	uint32_t cause; /* of the time for which it ran */
	uint8_t link;
	bool is_mark : 1; /* it was cut from `prev` there */
	bool has_effect : 1; /* before its thread sleeps again, it gives a process an input */
	bool is_adrift : 1; /* its links end in LINK_OUTSIDE */
} Node;

typedef struct Joint {
	Point to;
	uint32_t cause; /* that was waited for since then; 0 if the thread was busy meanwhile */
} Joint;

/* A further point that a node needed. */
typedef struct Need {
	uint32_t node;
	Point point;
} Need;

/* What is known of an actor beyond the record. Actors are positions, and units IDs. */
typedef struct Role {
	uint32_t thread; /* its thread's first actor */
	uint32_t self; /* itself, unless it is a call */
	uint32_t unit; /* 0 if none */
	int32_t program; /* the one that a person would change, or -1 */
	int32_t initcall; /* that it is or is called by, or -1 */
	int32_t started; /* the nearest of itself and its forebears that `is_started`, or -1 */
	int32_t device; /* the one that would know its device: a helper's forebear, or itself */
	uint32_t cause;
	uint32_t last; /* of a thread's first actor: its last node */
	bool is_manager : 1; /* PID 1, if that is systemd */
	bool is_started : 1; /* a process that the manager has made */
	bool is_server : 1;
	bool is_udev_worker : 1, is_helper : 1, is_generator : 1;
	bool runs_generators : 1;
} Role;

typedef struct Job {
	BootJob is;
	uint32_t unit;
	int32_t earlier; /* the unit's job before this one, or -1 */
	Point begin, end; /* where the manager was then */
	uint32_t asked_since; /* it began on request, and that came after this node; else 0 */
	bool is_traced; /* systemd had forgotten it */
	bool is_optional; /* it was not part of the boot from the start */
	bool is_critical;
} Job;

typedef enum MarkKind {
	MARK_EXIT, /* these two are what one of the job's processes did, and cut no slice */
	MARK_EXEC,
	MARK_END,
	MARK_BEGIN,
	MARK_STEP, /* the manager starts the job's next command */
	MARK_FINISH, /* of the boot */
} MarkKind;

typedef struct Mark {
	uint32_t time;
	MarkKind kind;
	int32_t job;
	uint32_t thread; /* of an exit or an exec */
	Point point; /* the node that begins here, or that thread's */
} Mark;

typedef enum CauseKind {
	CAUSE_UNKNOWN,
	CAUSE_COMMAND,
	CAUSE_GENERATOR,
	CAUSE_HELPER,
	CAUSE_DEVICE,
	CAUSE_DISK,
	CAUSE_DRIVER,
	CAUSE_INITCALL,
	CAUSE_MODULE,
	CAUSE_ASYNC,
	CAUSE_WORK,
	CAUSE_KERNEL,
	CAUSE_SYSTEMD,
} CauseKind;

/* Its ID is its position. The first is the unknown one. */
typedef struct CauseKey {
	struct CauseKeyKey {
		uint32_t kind, name, unit;
	} key;
} CauseKey;

typedef struct Graph {
	const Boot *boot;
	Arena arena;
	uint32_t until;

	Pool names; /* of units and causes; the first is "" */
	Role *roles;
	uint8_t *sleep_kinds; /* by stack, counted from 1 */
	LIST(Job) jobs; /* in the order of their starts */
	Table last_jobs;
	LIST(Mark) marks; /* in order */

	Node *nodes;
	uint32_t n_nodes; /* with the one that is none */
	uint32_t *scratch; /* a number for each node, for one pass at a time */
	uint32_t n_cpus;
	LIST(Joint) joints;
	LIST(Need) needs; /* by node */
	LIST(Point) managers; /* where each began its jobs */
	Point finish;
	Table causes;
} Graph;

/* The boot needs its waits, and is borrowed. Clear the graph even after a failure. */
int graph_build(Graph *g, const Boot *boot);
void graph_clear(Graph *g);

/* What a node's link comes to. Between `main` and `ready` it slept, or `filler` kept it. */
typedef struct Inputs {
	Point main, filler, also;
	uint32_t ready; /* from then to its start it waited for a CPU */
	uint32_t sleep_cause;
	bool has_slept;
} Inputs;

static inline const BootActor *graph_actor_at(const Graph *g, int64_t position)
{
	return &g->boot->waits.actors.items[position];
}

static inline const BootActor *graph_actor(const Graph *g, uint32_t node)
{
	return &g->boot->waits.actors.items[g->nodes[node].slice.actor];
}

static inline Role *graph_role(const Graph *g, uint32_t node)
{
	return &g->roles[g->nodes[node].slice.actor];
}

static inline const char *graph_name(const Graph *g, uint32_t id)
{
	return id ? pool_get(&g->names, id) : NULL;
}

static inline Point graph_end_of(const Graph *g, uint32_t node)
{
	return (Point){ node, slice_end(&g->nodes[node].slice) };
}

/* Where the task that gave the node its input was then. */
static inline Point graph_sender(const Graph *g, uint32_t node)
{
	const Slice *slice = &g->nodes[node].slice;

	return (Point){ slice->origin == ORIGIN_TASK ? slice->from : 0,
			slice->start - slice->lead };
}

static inline SleepKind graph_sleep_kind(const Graph *g, uint32_t node)
{
	return g->sleep_kinds[g->nodes[node].slice.stack];
}

/* In which its thread had slept before it, or NULL. */
static inline const char *graph_stack(const Graph *g, uint32_t node)
{
	uint32_t stack = g->nodes[node].slice.stack;

	return stack ? g->boot->waits.stacks.items[stack - 1] : NULL;
}

static inline int64_t graph_boot_time(const Graph *g, uint32_t time)
{
	return g->boot->wait_span.since + (int64_t)time * 1000;
}

/* The nearest that there is. */
static inline uint32_t graph_time(const Graph *g, int64_t boot_time)
{
	return MIN(MAX(boot_time - g->boot->wait_span.since, 0) / 1000, (int64_t)SLICE_MAX_TIME);
}

static inline const struct CauseKeyKey *graph_cause(const Graph *g, uint32_t cause)
{
	return &((const CauseKey *)table_at(&g->causes, cause))->key;
}

static ALWAYS_INLINE Inputs graph_inputs(const Graph *g, uint32_t n)
{
	const Node *node = &g->nodes[n];
	const Slice *slice = &node->slice;
	Point prev = graph_end_of(g, node->prev), sender = graph_sender(g, n);
	bool has_queued = slice->input == INPUT_WOKEN || slice->input == INPUT_FORKED;
	Inputs in = { .ready = has_queued		     ? sender.time :
			       slice->input == INPUT_RESUMED ? MIN(prev.time, slice->start) :
							       slice->start };

	switch (node->link) {
	case LINK_OWN:
		in.main = prev;
		in.also = slice->input == INPUT_TAKEN ? sender : (Point){};
		break;
	case LINK_SLEPT:
		in.main = prev;
		in.has_slept = true;
		in.sleep_cause = node->also ?: node->cause;
		break;
	case LINK_HELD:
		in.main = prev;
		in.filler = sender;
		break;
	case LINK_SERVED:
	case LINK_WOKEN:
		in.main = sender;
		in.filler = has_queued ? (Point){} : prev;
		in.also = graph_end_of(g, node->also);
		break;
	case LINK_JOINT:
		in.main = g->joints.items[node->also].to;
		in.sleep_cause = g->joints.items[node->also].cause;
		in.has_slept = in.sleep_cause != 0;
		in.filler = in.has_slept ? (Point){} : prev;
		break;
	default:
		break;
	}

	return in;
}

/* The steps of graph_build(), in order. A failure is kept in the arena. */

/* roles.c */
void graph_cast_roles(Graph *g);
/* Returns the ID, which is 0 for NULL. */
uint32_t graph_add_name(Graph *g, const char *name);
/* Gives 0, the unknown one, for a name that is NULL or empty. */
uint32_t graph_add_cause(Graph *g, CauseKind kind, const char *name, uint32_t unit);
void graph_join(Graph *g, uint32_t node, Point to, uint32_t cause);

/* jobs.c */
void graph_list_jobs(Graph *g);
/* Of the unit's jobs, the last that had begun by then; NULL if none. */
Job *graph_find_job(const Graph *g, uint32_t unit, int64_t time);
/* Walks over the job's `after`: returns a unit's ID, or 0 after the last. `*at` begins as NULL. */
uint32_t graph_next_order(Graph *g, const Job *job, const char **at);

/* The job that did not get to run for want of this device, by its unit; 0 if none is known. */
uint32_t graph_find_wanting(const Graph *g, const Job *device);

static inline bool job_is_device(const Job *job)
{
	return endswith(job->is.name, ".device");
}

static inline uint32_t graph_device_cause(Graph *g, const Job *device)
{
	return graph_add_cause(g, CAUSE_DEVICE, device->is.name, device->unit);
}

/* nodes.c */
int graph_load_nodes(Graph *g);

/* links.c */
void graph_link_nodes(Graph *g);
/* After the jobs have been linked. */
void graph_link_waiters(Graph *g);

/* job-links.c */
void graph_link_jobs(Graph *g);
/* NULL unless the node begins at one. */
const Mark *graph_mark_of(const Graph *g, uint32_t node);
/* Where the manager that ran before this node began its jobs. */
Point graph_jobs_began(const Graph *g, uint32_t node);

/* causes.c */
void graph_name_causes(Graph *g);

#define SYSTEMD_TIMER_CAUSE "systemd: holding a unit back"
#define SYSTEMD_RELOAD_CAUSE "systemd: reloading"
#define SYSTEMD_JOB_CAUSE "systemd: starting a unit"
#define SYSTEMD_REQUEST_CAUSE "systemd: answering requests"
