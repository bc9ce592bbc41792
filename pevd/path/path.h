/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "path/graph.h"

/* The critical path of a boot, and its causes. docs/why.md says how they are found. */

/* From a timeout to the wake-up of the task that is killed for it. */
#define MAX_NODES_TO_KILL 256

typedef enum StepState {
	STEP_RUNNING,
	STEP_RUNNABLE,
	STEP_SLEEPING,
	STEP_UNKNOWN,
} StepState;

/* Times are the boot's. */
typedef struct Step {
	int64_t start, duration;
	StepState state;
	uint32_t node; /* that ran, or that the wait ended in; 0 if unknown */
	uint32_t behind; /* the node that had the CPU, or 0 */
	uint32_t cause;
	int32_t position; /* of that among the path's causes, or -1 */
	uint32_t n_folded; /* 0, or how many short steps it stands for; the rest is the longest's */
} Step;

/* Short ones are folded to stay within it. The causes' times are exact all the same. */
#define PATH_MAX_STEPS 20000

/* The way in which a cause took the path's time. */
typedef enum Manner {
	MANNER_RUNNING, /* or waiting for a CPU that was free */
	MANNER_ASLEEP,
	MANNER_HOGGING, /* the path waited for its CPU */
	N_MANNERS,
} Manner;

typedef struct Cause {
	uint32_t id;
	int64_t time, saving;
	struct {
		int64_t time, longest;
		uint32_t node,
			waiter; /* of the longest stretch; who in another unit waited for it */
	} manners[N_MANNERS];
	uint32_t n_polls; /* sleeps on a timer of about `poll` each */
	int64_t poll;
	uint32_t wanted_by; /* of a device: a unit */
} Cause;

/* The time on the path that one cause has within one initcall or unit, in one phase. */
typedef struct PathShare {
	struct PathShareKey {
		uint32_t cause, unit, phase;
		int32_t initcall; /* an actor, or -1 */
	} key;
	int64_t time, asleep;
} PathShare;

/* Where the path is followed back from. */
typedef struct Goal {
	Point point;
	uint32_t cause; /* that has been waited for since then, if it is a device */
	const Job *job; /* that the boot is waiting for; NULL if the goal was reached */
	bool is_finish; /* it needs every job */
} Goal;

typedef struct Path {
	Graph graph;
	Goal goal;
	int64_t start, end, unexplained;
	bool is_reached;

	LIST(Step) steps;
	LIST(Cause) causes; /* the largest first */
	Table shares;
	LIST(const Job *) pending; /* the jobs that the goal is still waiting for, and that run */
} Path;

/*
 * path.c. The boot needs its waits, and is borrowed. With NULL for `until` it is the path to the boot's
 * end. It logs why it fails. Clear the path even then.
 */
int path_find(Path *p, const Boot *boot, const char *until);
void path_clear(Path *p);
/* Whether it has its waits. */
bool path_can_be_found(const Boot *boot);

/* Of the unexplained time, what came before pevd started on a stock kernel. */
int64_t path_time_before_log(const Path *p);

/* goal.c */
int path_set_goal(Path *p, const char *until);

/* walk.c */
void path_walk(Path *p);

/* tally.c: takes the steps from the last to the first. */
typedef struct PathTally {
	Path *path;
	int64_t grain; /* shorter steps are folded */
	int64_t longest; /* within the last step */
} PathTally;

void tally_add(PathTally *t, Step step, uint32_t waiter);
void tally_finish(PathTally *t);
Cause *tally_cause(PathTally *t, uint32_t id);

/* savings.c */

/* Works out `saving` for the first causes: so many, or with 0 all that take no more than a moment. */
int path_find_savings(Path *p, size_t n);
/* Returns each node's slack, which is NO_SLACK if nothing waited for it. It is the graph's scratch. */
const uint32_t *path_find_slack(Path *p);

#define NO_SLACK UINT32_MAX

/* step-words.c and cause-words.c. Results are in the graph's arena, or are NULL if there is nothing to say. */

extern const char *const step_state_names[], *const cause_kind_names[];
/* For people. */
extern const char *const step_state_words[];

typedef struct StepWords {
	const char *task, *unit, *initcall, *reason, *stack;
} StepWords;

StepWords path_step_words(Path *p, const Step *step);
const char *path_task_name(const Graph *g, uint32_t node);
const char *path_say_task(Graph *g, uint32_t n);
/* To follow "asleep". */
const char *path_say_sleep(Graph *g, uint32_t n, uint32_t cause);
/* As fstab or the kernel command line has it: "dev-disk-by\x2dlabel-a.device" is LABEL=a. */
const char *path_name_device(Arena *arena, const char *unit);

const char *path_cause_name(const Path *p, const Cause *cause);
const char *path_cause_unit(const Path *p, const Cause *cause);
const char *path_cause_stack(const Path *p, const Cause *cause);
/* A sentence, or a few. */
const char *path_cause_text(Path *p, const Cause *cause);
/* What its text would like to find among the boot's sources. The name is NULL if nothing. */
BootSource path_cause_source(const Path *p, const Cause *cause);

/* annotate.c: gives the path's own boot its causes, its owners' shares and the jobs that were found. */
int path_annotate(Path *p, Boot *boot);
