/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The log says what each CPU did, and names tasks, sockets and work items by their addresses, which
 * are used again. This follows each thread through it, and cuts its time into slices. It draws no
 * conclusions: that is left to path/, so that a later version can draw better ones from an old record.
 */
#include "record/slicer.h"

#include <signal.h>

#include "base/pool.h"
#include "model/slices.h"
#include "record/layout.h"
#include "record/mailboxes.h"

#define MAX_ACTORS 500000
#define MAX_COMM 15
/* Of the part's text: what its tables may take, and what a row of theirs takes beside its names. */
#define MAX_TABLES_SIZE (RECORD_MAX_TEXT / 2)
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

static size_t n_slices(const Slicer *s)
{
	return s->slices.size / sizeof(Slice);
}

static Slice *slice_at(const Slicer *s, uint32_t number)
{
	return (Slice *)s->slices.data + number - 1;
}

static BootActor *actor_at(const Slicer *s, uint32_t position)
{
	return &s->waits->actors.items[position];
}

static int64_t boot_time(const Slicer *s, uint32_t time)
{
	return s->boot->wait_span.since + (int64_t)time * 1000;
}

static uint32_t slice_time(const Slicer *s, uint64_t time)
{
	return MIN((time - MIN(time, s->status->start)) / 1000, SLICE_MAX_TIME);
}

static const char *keep_text(Slicer *s, const char *bytes)
{
	const char *text = bytes[0] ? waits_keep_name(s->arena, bytes) : NULL;

	s->tables_size += 2 * strlen(text ?: "");
	return text;
}

/* It inherits its task's name, unit and IDs. After a failure the result is the first actor. */
static uint32_t add_actor(Slicer *s, ActorKind kind, int32_t parent)
{
	BootActor actor = { .pid = UNKNOWN, .tid = UNKNOWN };

	if (parent >= 0)
		actor = *actor_at(s, parent);
	if (kind == ACTOR_THREAD)
		actor.pid = actor.tid = UNKNOWN;

	list_add(s->arena, &s->waits->actors,
		 { kind, parent, actor.name, NULL, NULL, actor.unit, actor.pid, actor.tid,
		   boot_time(s, s->now), UNKNOWN, UNKNOWN, actor.is_kernel });
	s->tables_size += ROW_SIZE + strlen(actor.name ?: "") + strlen(actor.unit ?: "");
	return s->arena->error ? 0 : s->waits->actors.n - 1;
}

static void end_slice(Slicer *s, const Thread *t)
{
	slice_at(s, t->slice)->length = s->now - slice_at(s, t->slice)->start;
}

static void leave_cpu(Slicer *s, const Thread *t)
{
	if (t->state == THREAD_RUNNING && t->epoch == s->epoch && t->slice) {
		end_slice(s, t);
		s->current[slice_at(s, t->slice)->cpu] = 0;
	}
}

static void renew_thread(Slicer *s, Thread *t, int32_t parent)
{
	uint32_t actor = add_actor(s, ACTOR_THREAD, parent);

	leave_cpu(s, t);
	*t = (Thread){ t->key, THREAD_UNSEEN, s->epoch, .self = actor, .actor = actor };
}

/* Adding one moves the others. NULL if out of memory. */
static Thread *thread_of(Slicer *s, uint64_t address, bool is_new)
{
	uint32_t n = s->threads.n;
	int position = TABLE_ADD(&s->threads, Thread, &address);
	Thread *t = position < 0 ? NULL : table_at(&s->threads, position);

	if (!t)
		s->error = -ENOMEM;
	else if (is_new)
		return t;
	else if (s->threads.n > n || t->state == THREAD_GONE)
		renew_thread(s, t, -1);
	else if (t->epoch != s->epoch && t->state != THREAD_IDLE)
		*t = (Thread){ address, THREAD_UNSEEN, s->epoch, .self = t->self,
			       .actor = t->self };
	return t;
}

static Thread *current_of(const Slicer *s, uint32_t cpu)
{
	return s->current[cpu] ? table_at(&s->threads, s->current[cpu] - 1) : NULL;
}

static Numbered *numbered(Slicer *s, uint64_t subject, uint64_t kind)
{
	static Numbered spare;
	int position = TABLE_ADD(&s->numbers, Numbered, &((struct NumberedKey){ subject, kind }));

	if (position < 0)
		s->error = -ENOMEM;
	return position < 0 ? &spare : table_at(&s->numbers, position);
}

/* The start of `input` is when that came. */
static void begin_slice(Slicer *s, Thread *t, uint32_t cpu, Slice input)
{
	Slice *slice = buffer_extend(&s->slices, sizeof(*slice));

	if (!slice)
		return;

	*slice = input;
	slice->lead = slice_has_sender(slice) ? s->now - input.start : 0;
	slice->start = s->now;
	slice->actor = t->actor;
	slice->cpu = cpu;
	t->slice = n_slices(s);
}

static void cut_slice(Slicer *s, Thread *t, uint32_t cpu, Slice input)
{
	end_slice(s, t);
	begin_slice(s, t, cpu, input);
}

static void run_thread(Slicer *s, Thread *t, uint32_t cpu)
{
	/* A wake-up that came just before the sleep is not kept. */
	if (t->state != THREAD_READY)
		t->next = (Slice){ .input = t->state == THREAD_ASLEEP ? INPUT_RESUMED :
									INPUT_UNSEEN };
	if (t->next.input == INPUT_WOKEN)
		t->woken_by = t->next.origin == ORIGIN_TASK ? t->next.from : 0;

	/* It is on another only if the log contradicts itself. */
	leave_cpu(s, t);
	begin_slice(s, t, cpu, t->next);
	t->state = THREAD_RUNNING;
	s->current[cpu] = s->slices.error ? 0 : t - (Thread *)s->threads.items.data + 1;
}

static void take_switch(Slicer *s, const WaitRecord *record)
{
	Thread *t = current_of(s, record->cpu);

	s->current[record->cpu] = 0;
	if (t) {
		end_slice(s, t);
		t->state = record->detail == WAIT_STATE_RUNNABLE ? THREAD_READY :
			   record->detail == WAIT_STATE_DEAD	 ? THREAD_GONE :
								   THREAD_ASLEEP;
		t->next = (Slice){ .input = INPUT_RESUMED };
	}
	if (t && t->state == THREAD_ASLEEP) {
		t->next.stack = numbered(s, record->value, NUMBERED_STACK)->number;
		t->next.was_blocked = record->detail == WAIT_STATE_BLOCKED;
	}
	if (t && record->detail == WAIT_STATE_INTERRUPTIBLE) {
		t->slept = s->now;
		t->former_name = NULL;
	}
	if (t && t->state == THREAD_GONE && !known(actor_at(s, t->self)->end))
		actor_at(s, t->self)->end = boot_time(s, s->now);
	/* start_kernel() goes on as the first CPU's idle task. */
	if (t && t->key == 0)
		t->state = THREAD_IDLE;

	t = record->subject ? thread_of(s, record->subject, false) : NULL;
	if (t && t->state != THREAD_IDLE)
		run_thread(s, t, record->cpu);
}

/* The frames within __schedule() are the tracer's own. */
static void take_stack(Slicer *s, const WaitRecord *record, Reader frames)
{
	uint64_t address;
	int id;

	if (numbered(s, record->subject, NUMBERED_STACK)->number != 0)
		return;

	s->text.size = 0;
	while ((address = reader_u64(&frames)) != 0) {
		const char *name =
			s->namer->function(s->namer->userdata, address - 1, boot_time(s, s->now));

		if (streq(name, "__schedule"))
			s->text.size = 0;
		if (s->text.size + strlen(name) > WAITS_MAX_STACK)
			break;

		buffer_put(&s->text, name, strlen(name));
		buffer_put(&s->text, ";", 1);
	}
	if (s->text.size == 0 || s->text.error)
		return;

	s->text.data[s->text.size - 1] = '\0';
	id = pool_add(&s->stacks, (char *)s->text.data);
	if ((size_t)id == s->waits->stacks.n) {
		list_add(s->arena, &s->waits->stacks, arena_copy(s->arena, (char *)s->text.data));
		s->tables_size += s->text.size;
	}
	s->error = s->error ?: MIN(id, 0);
	numbered(s, record->subject, NUMBERED_STACK)->number = id < 0 ? 0 : id + 1;
}

static void name_actor(Slicer *s, BootActor *actor, const WaitTask *task, const WaitRecord *record)
{
	const char *unit = s->namer->unit(s->namer->userdata, record->value);
	char name[sizeof(task->comm) + 1] = {};

	memcpy(name, task->comm, sizeof(task->comm));
	if (!actor->name || !streq(actor->name, name))
		actor->name = keep_text(s, name);
	s->tables_size += strlen(unit ?: "");
	actor->unit = unit;
	actor->pid = task->pid;
	actor->tid = task->tid;
	actor->is_kernel = record->detail;
}

static void take_task(Slicer *s, const WaitRecord *record, Reader data)
{
	Thread *t = thread_of(s, record->subject, false);
	BootActor *actor, *before;
	const char *name;
	WaitTask task;

	reader_get(&data, &task, sizeof(task));
	if (!t || data.error || t->state == THREAD_IDLE)
		return;

	if (task.tid == 0) {
		leave_cpu(s, t);
		t->state = THREAD_IDLE;
		return;
	}

	/* Its address has gone to another while records were lost. An exec can change the ID too. */
	actor = actor_at(s, t->self);
	if (t->state == THREAD_UNSEEN && known(actor->tid) && actor->tid != task.tid)
		renew_thread(s, t, -1);
	if (t->state == THREAD_UNSEEN && !s->current[record->cpu])
		run_thread(s, t, record->cpu);

	actor = actor_at(s, t->self);
	name = actor->name;
	name_actor(s, actor, &task, record);
	t->former_name = actor->name == name ? t->former_name : name;

	/* A child may get as far as its exec without being named, and is put in its unit meanwhile. */
	before = actor->kind == ACTOR_PROGRAM ? actor_at(s, actor->parent) : NULL;
	if (before && before->kind == ACTOR_THREAD && before->parent >= 0 && task.pid != 1) {
		before->pid = before->tid = task.pid;
		before->unit = actor->unit;
		s->tables_size += strlen(actor->unit ?: "");
	}
}

/* Where the record's wake-up, data or work comes from. */
static Slice input_of(Slicer *s, const WaitRecord *record, SliceInput input)
{
	const Thread *t = current_of(s, record->cpu);
	Slice slice = { .start = s->now, .input = input, .origin = ORIGIN_INTERRUPT };
	Numbered *name;

	if (record->detail == WAIT_ORIGIN_TASK) {
		/* Without a slice it was an idle task, which only does so for an interrupt. */
		slice.origin = t ? ORIGIN_TASK : ORIGIN_INTERRUPT;
		slice.from = t ? t->slice : 0;
		return slice;
	}
	if (record->detail == WAIT_ORIGIN_TIMER) {
		slice.origin = ORIGIN_TIMER;
		return slice;
	}

	name = numbered(s, (uint64_t)record->detail << 32 | (uint32_t)record->value,
			NUMBERED_ORIGIN);
	if (name->number == 0) {
		const char *text =
			s->namer->origin(s->namer->userdata, record->detail, record->value);

		list_add(s->arena, &s->waits->origins, text);
		s->tables_size += strlen(text) + 1;
		name->number = s->waits->origins.n;
	}

	slice.origin = record->detail == WAIT_ORIGIN_DISK ? ORIGIN_DISK : ORIGIN_INTERRUPT;
	slice.from = name->number;
	return slice;
}

static void take_wake(Slicer *s, const WaitRecord *record)
{
	Slice input = input_of(s, record, INPUT_WOKEN);
	Thread *t = thread_of(s, record->subject, false);

	if (!t || (t->state != THREAD_ASLEEP && t->state != THREAD_UNSEEN))
		return;

	input.stack = t->next.stack;
	input.was_blocked = t->next.was_blocked;
	t->next = input;
	t->state = THREAD_READY;
}

static void take_fork(Slicer *s, const WaitRecord *record)
{
	const Thread *parent = current_of(s, record->cpu);
	Slice input = { .start = s->now,
			.input = parent ? INPUT_FORKED : INPUT_UNSEEN,
			.from = parent ? parent->slice : 0 };
	int32_t actor = parent ? (int32_t)parent->self : -1;
	Thread *t = !parent || parent->key != record->subject ?
			    thread_of(s, record->subject, true) :
			    NULL;

	if (!t)
		return;

	renew_thread(s, t, actor);
	t->next = input;
	t->state = THREAD_READY;
}

static const char *take_text(Reader *data)
{
	const char *text = (const char *)data->data;

	return reader_take(data, strnlen(text, data->left) + 1) ? text : "";
}

static void take_exec(Slicer *s, Thread *t, const WaitRecord *record, Reader data)
{
	const char *file = take_text(&data);
	uint32_t program = add_actor(s, ACTOR_PROGRAM, (int32_t)t->self);
	BootActor *old = actor_at(s, t->self);

	/*
	 * The task takes its new name early in the exec, and may have been switched out since. The log
	 * does not tell that name again, so the program has inherited it first.
	 */
	if (t->former_name && old->name && strncmp(old->name, basename(file), MAX_COMM) == 0)
		old->name = t->former_name;
	old->end = boot_time(s, s->now);

	t->former_name = NULL;
	t->self = t->actor = program;
	actor_at(s, t->self)->file = keep_text(s, file);
	actor_at(s, t->self)->is_kernel = false;
	cut_slice(s, t, record->cpu, (Slice){});
}

static void take_signal(Slicer *s, const Thread *sender, const WaitRecord *record)
{
	uint32_t code = record->value >> 32, status = record->value & 0xff;
	Thread *t = TABLE_FIND(&s->threads, Thread, &record->subject);
	int signal = record->detail;
	Slice *woken;

	if (signal == SIGCHLD && code >= CLD_EXITED && code <= CLD_DUMPED) {
		actor_at(s, sender->self)->end = boot_time(s, s->now);
		actor_at(s, sender->self)->result = code == CLD_EXITED ? status : 128 + status;
	}
	if (!t || (signal != SIGTERM && signal != SIGKILL && signal != SIGABRT && signal != SIGINT))
		return;

	/* The kernel logs a signal after the wake-up that it has caused. */
	woken = t->state == THREAD_RUNNING && t->slice ? slice_at(s, t->slice) : &t->next;
	if (woken->input == INPUT_WOKEN && woken->origin == ORIGIN_TASK &&
	    woken->from == sender->slice)
		woken->was_killed = true;
}

static void take_read(Slicer *s, Thread *t, const WaitRecord *record)
{
	uint32_t woken_by = t->woken_by;
	Slice input;

	if (!mailboxes_take(&s->mailboxes, record->subject, t->slept, &input) ||
	    input.origin != ORIGIN_TASK || input.input != INPUT_TAKEN ||
	    slice_at(s, input.from)->actor == t->actor)
		return;

	/* The wake-up has said the same. */
	if (input.from == woken_by)
		return;

	t->woken_by = 0;
	cut_slice(s, t, record->cpu, input);
}

static void take_enter(Slicer *s, Thread *t, const WaitRecord *record, Reader data)
{
	static const ActorKind kinds[] = { [WAIT_CALL_INITCALL] = ACTOR_INITCALL,
					   [WAIT_CALL_WORK] = ACTOR_WORK,
					   [WAIT_CALL_ASYNC] = ACTOR_ASYNC,
					   [WAIT_CALL_PROBE] = ACTOR_PROBE };
	Numbered *work = record->detail == WAIT_CALL_WORK ?
				 numbered(s, record->value, NUMBERED_WORK + t->actor) :
				 NULL;
	Slice input = {};
	BootActor *call;

	if (record->detail >= ELEMENTSOF(kinds))
		return;
	if (work && (!mailboxes_take(&s->mailboxes, record->subject, UINT32_MAX, &input) ||
		     input.input != INPUT_QUEUED))
		input = (Slice){};

	if (work && work->number != 0) {
		t->actor = work->number;
		cut_slice(s, t, record->cpu, input);
		return;
	}

	t->actor = add_actor(s, kinds[record->detail], (int32_t)t->actor);
	call = actor_at(s, t->actor);
	if (work)
		work->number = t->actor;
	if (call->kind == ACTOR_PROBE) {
		call->name = keep_text(s, take_text(&data));
		call->device = keep_text(s, take_text(&data));
	} else if (call->kind == ACTOR_INITCALL) {
		s->namer->initcall(s->namer->userdata, record->value, call);
		s->tables_size += strlen(call->name ?: "") + strlen(call->file ?: "");
	} else {
		call->name = keep_text(s, s->namer->function(s->namer->userdata, record->value,
							     call->start));
	}
	cut_slice(s, t, record->cpu, input);
}

static void take_leave(Slicer *s, Thread *t, const WaitRecord *record)
{
	BootActor *call = actor_at(s, t->actor);

	/* It began before the log did, or in a loss. */
	if (!actor_is_call(call) || call->kind != ACTOR_INITCALL + (ActorKind)record->detail)
		return;

	call->end = boot_time(s, s->now);
	if (call->kind == ACTOR_INITCALL || call->kind == ACTOR_PROBE)
		call->result = (int32_t)record->value;
	t->actor = call->parent;
	cut_slice(s, t, record->cpu, (Slice){});
}

static void leave_cpus(Slicer *s)
{
	for (uint32_t i = 0; i < s->threads.n; i++)
		leave_cpu(s, table_at(&s->threads, i));
}

/* What any thread is doing is unknown from here on, until the log tells of it again. */
static void take_loss(Slicer *s, uint64_t since)
{
	BootSpan gap = { boot_time(s, MIN(slice_time(s, since), s->now)), boot_time(s, s->now) };

	while (s->waits->gaps.n > 0 && list_last(s->waits->gaps)->end >= gap.start) {
		gap.start = MIN(gap.start, list_last(s->waits->gaps)->start);
		s->waits->gaps.n--;
	}
	list_add(s->arena, &s->waits->gaps, gap);
	s->tables_size += ROW_SIZE + s->threads.n / 8;

	leave_cpus(s);
	mailboxes_clear(&s->mailboxes);
	s->epoch++;
}

static void take_of_task(Slicer *s, Thread *t, const WaitRecord *record, Reader data)
{
	switch (record->type) {
	case WAIT_EXEC:
		return take_exec(s, t, record, data);
	case WAIT_SIGNAL:
		return take_signal(s, t, record);
	case WAIT_TAKE:
		return take_read(s, t, record);
	case WAIT_ENTER:
		return take_enter(s, t, record, data);
	case WAIT_LEAVE:
		return take_leave(s, t, record);
	default:
		return;
	}
}

static int error_of(const Slicer *s)
{
	return s->error ?: s->slices.error ?: s->text.error ?: s->arena->error;
}

int slicer_take(const WaitRecord *record, Reader data, void *slicer)
{
	Slicer *s = slicer;
	uint32_t time = slice_time(s, record->time);

	if (record->cpu >= SLICE_MAX_CPUS)
		return -EBADMSG;
	if (record->time > s->status->time)
		return 0;
	if (time == SLICE_MAX_TIME || n_slices(s) + s->threads.n + 2 >= SLICES_MAX ||
	    s->waits->actors.n + 2 >= MAX_ACTORS || s->tables_size > MAX_TABLES_SIZE)
		return 1;

	/* On a stock kernel a record can overtake another. */
	s->now = MAX(s->now, time);

	switch (record->type) {
	case WAIT_SWITCH:
		take_switch(s, record);
		break;
	case WAIT_WAKE:
		take_wake(s, record);
		break;
	case WAIT_STACK:
		take_stack(s, record, data);
		break;
	case WAIT_TASK:
		take_task(s, record, data);
		break;
	case WAIT_FORK:
		take_fork(s, record);
		break;
	case WAIT_POST:
	case WAIT_QUEUE:
		return mailboxes_post(&s->mailboxes, record->subject, input_of(s, record, record->type == WAIT_POST ? INPUT_TAKEN : INPUT_QUEUED)) ?:
			       error_of(s);
	case WAIT_LOST:
		take_loss(s, record->subject);
		break;
	default:
		if (current_of(s, record->cpu))
			take_of_task(s, current_of(s, record->cpu), record, data);
	}

	return error_of(s);
}

int slicer_finish(Slicer *s, bool is_cut)
{
	size_t n;

	if (!is_cut)
		s->now = MAX(s->now, slice_time(s, s->status->losing_since ?: s->status->time));
	leave_cpus(s);

	/* An unfinished boot is waiting for one of these. */
	for (uint32_t i = 0; i < s->threads.n; i++) {
		Thread *t = table_at(&s->threads, i);

		if (t->state == THREAD_ASLEEP)
			t->next = (Slice){ .input = INPUT_ASLEEP,
					   .stack = t->next.stack,
					   .was_blocked = t->next.was_blocked };
		if (t->epoch == s->epoch && (t->state == THREAD_ASLEEP || t->state == THREAD_READY))
			begin_slice(s, t, t->slice ? slice_at(s, t->slice)->cpu : 0, t->next);
	}
	if (error_of(s))
		return error_of(s);

	n = slices_encode((Slice *)s->slices.data, n_slices(s),
			  RECORD_MAX_TEXT - SLICER_SPARE_ROOM - s->tables_size, s->arena,
			  &s->waits->pages);
	s->boot->wait_span.until =
		boot_time(s, n < n_slices(s) ? slice_at(s, n + 1)->start : s->now);
	return error_of(s);
}

int slicer_new(Boot *boot, const WaitStatus *status, const WaitNamer *namer, bool from_start,
	       Slicer **out)
{
	CLEANUP(slicer_freep) Slicer *s = calloc(1, sizeof(*s));
	Thread *t;

	if (!s)
		return -ENOMEM;

	s->boot = boot;
	s->waits = &boot->waits;
	s->arena = &boot->arenas[PART_WAITS];
	s->status = status;
	s->namer = namer;
	s->threads = TABLE_OF(Thread);
	s->numbers = TABLE_OF(Numbered);
	pool_init(&s->stacks);
	mailboxes_init(&s->mailboxes);
	boot->wait_span = (BootWaitSpan){ true, (int64_t)status->start - status->offset, UNKNOWN,
					  (int64_t)status->lost };

	t = thread_of(s, 0, false);
	if (error_of(s))
		return error_of(s);

	*actor_at(s, 0) = (BootActor){ ACTOR_THREAD,	 -1,
				       "start_kernel",	 .start = boot_time(s, 0),
				       .end = UNKNOWN,	 .result = UNKNOWN,
				       .is_kernel = true };
	if (from_start)
		run_thread(s, t, 0);

	*out = TAKE_PTR(s);
	return 0;
}

Slicer *slicer_free(Slicer *s)
{
	if (!s)
		return NULL;

	table_clear(&s->threads);
	table_clear(&s->numbers);
	pool_clear(&s->stacks);
	mailboxes_clear(&s->mailboxes);
	buffer_clear(&s->slices);
	buffer_clear(&s->text);
	free(s);
	return NULL;
}
