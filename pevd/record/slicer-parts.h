/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/pool.h"
#include "model/slices.h"
#include "record/mailboxes.h"
#include "record/slicer.h"

/* What the slicer's files share. */

/* What a row of a table takes of the record's text, beside its names. */
#define ROW_SIZE 96

typedef enum ThreadState {
	THREAD_UNSEEN,
	THREAD_RUNNING,
	THREAD_READY, /* `next` is complete */
	THREAD_ASLEEP,
	THREAD_GONE,
	THREAD_IDLE, /* a CPU's idle task, which a stock kernel gives an address too */
} ThreadState;

typedef struct Thread {
	uint64_t key;
	ThreadState state;
	uint32_t epoch; /* in which `state` was right */
	uint32_t self, actor; /* as a thread, and its innermost call */
	uint32_t slice; /* its last */
	Slice next; /* what is known of the input of its next; `start` is when that came */
	uint32_t slept; /* when it last had nothing to do */
	const char *former_name; /* if it has been renamed since then */
	uint32_t woken_by; /* a slice, until the thread has read something */
} Thread;

/* Gives a number to an address, a stack's ID or an origin. */
typedef struct Numbered {
	struct NumberedKey {
		uint64_t subject, kind;
	} key;
	uint64_t number;
} Numbered;

enum {
	NUMBERED_STACK,
	NUMBERED_ORIGIN,
	NUMBERED_WORK /* plus the thread's actor */
};

struct Slicer {
	Boot *boot;
	BootWaits *waits;
	Arena *arena;
	const WaitStatus *status;
	const WaitNamer *namer;

	Table threads, numbers;
	Pool stacks;
	Mailboxes mailboxes;
	Buffer slices, text;
	uint32_t current[SLICE_MAX_CPUS]; /* a thread's position plus 1 */
	uint32_t now, epoch; /* an epoch ends with each loss */
	size_t tables_size;
	int error;
};

static inline size_t n_slices(const Slicer *s)
{
	return s->slices.size / sizeof(Slice);
}

static inline Slice *slice_at(const Slicer *s, uint32_t number)
{
	return (Slice *)s->slices.data + number - 1;
}

static inline BootActor *actor_at(const Slicer *s, uint32_t position)
{
	return &s->waits->actors.items[position];
}

static inline int64_t boot_time(const Slicer *s, uint32_t time)
{
	return s->boot->wait_span.since + (int64_t)time * 1000;
}

static inline uint32_t slice_time(const Slicer *s, uint64_t time)
{
	return MIN((time - MIN(time, s->status->start)) / 1000, SLICE_MAX_TIME);
}

static inline Thread *current_of(const Slicer *s, uint32_t cpu)
{
	return s->current[cpu] ? table_at(&s->threads, s->current[cpu] - 1) : NULL;
}

static inline void end_slice(Slicer *s, const Thread *t)
{
	slice_at(s, t->slice)->length = s->now - slice_at(s, t->slice)->start;
}

/* slicer-threads.c */

const char *slicer_keep_text(Slicer *s, const char *bytes);
/* It inherits its task's name, unit and IDs. After a failure the result is the first actor. */
uint32_t slicer_add_actor(Slicer *s, ActorKind kind, int32_t parent);
void slicer_leave_cpu(Slicer *s, const Thread *t);
void slicer_renew_thread(Slicer *s, Thread *t, int32_t parent);
/* Adding one moves the others. NULL if out of memory. */
Thread *slicer_thread_of(Slicer *s, uint64_t address, bool is_new);
Numbered *slicer_numbered(Slicer *s, uint64_t subject, uint64_t kind);
/* The start of `input` is when that came. */
void slicer_begin_slice(Slicer *s, Thread *t, uint32_t cpu, Slice input);
void slicer_cut_slice(Slicer *s, Thread *t, uint32_t cpu, Slice input);
void slicer_run_thread(Slicer *s, Thread *t, uint32_t cpu);

/* slicer-actors.c: the records that say who is running. */

/* The frames within __schedule() are the tracer's own. */
void slicer_take_stack(Slicer *s, const WaitRecord *record, Reader frames);
void slicer_take_task(Slicer *s, const WaitRecord *record, Reader data);
void slicer_take_exec(Slicer *s, Thread *t, const WaitRecord *record, Reader data);
/* After the last record. */
void slicer_name_executors(Slicer *s);
void slicer_take_signal(Slicer *s, const Thread *sender, const WaitRecord *record);
void slicer_take_enter(Slicer *s, Thread *t, const WaitRecord *record, Reader data);
void slicer_take_leave(Slicer *s, Thread *t, const WaitRecord *record);
