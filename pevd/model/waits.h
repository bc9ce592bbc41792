/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/arena.h"

/* What a boot's record has of its sleeps and wake-ups. Times and unknown values are as in boot.h. */

/*
 * A name here or of a job, and a stack, are worked on once for each of the many that refer to them. So
 * they are shorter than a record's other strings.
 */
#define WAITS_MAX_NAME 4096
#define WAITS_MAX_STACK 16384

/* As text, and cut short if it might be too long. */
const char *waits_keep_name(Arena *arena, const char *bytes);

/* In the summary. */
typedef struct BootWaitSpan {
	bool is_known;
	int64_t since, until;
	int64_t lost; /* records */
} BootWaitSpan;

/* The first two are a thread. The others are a call that their parent makes. */
typedef enum ActorKind {
	ACTOR_THREAD, /* its parent made it */
	ACTOR_PROGRAM, /* its parent is the same thread before the exec */
	ACTOR_INITCALL,
	ACTOR_WORK, /* all of one thread's work items that have this function */
	ACTOR_ASYNC,
	ACTOR_PROBE,
} ActorKind;

typedef struct BootActor {
	ActorKind kind;
	int32_t parent; /* an earlier position, or -1 */
	const char *name; /* of the task, the function or the driver */
	const char *file; /* a program's path, or an initcall's module */
	const char *device; /* that is probed, or that a helper of udev's works for */
	const char *unit;
	int64_t pid, tid;
	int64_t start, end;
	int64_t result; /* what it returned; of a process the exit status, or 128 plus the signal */
	bool is_kernel; /* a kernel thread */
} BootActor;

static inline bool actor_is_call(const BootActor *actor)
{
	return actor->kind > ACTOR_PROGRAM;
}

typedef struct BootSpan {
	int64_t start, end;
} BootSpan;

typedef struct BootWaits {
	LIST(BootSpan) gaps; /* in which records were lost, in order */
	LIST(BootActor) actors;
	Names stacks; /* as in "inner;outer" */
	Names origins; /* the names of disks and interrupts */
	Names pages; /* of slices; see slices.h */
} BootWaits;
