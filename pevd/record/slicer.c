/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The log says what each CPU did, and names tasks, sockets and work items by their addresses, which
 * are used again. This follows each thread through it, and cuts its time into slices. It draws no
 * conclusions: that is left to path/, so that a later version can draw better ones from an old record.
 */
#include "record/slicer-parts.h"

#include "record/layout.h"

#define MAX_ACTORS 500000
/* Of the part's text, what its tables may take. */
#define MAX_TABLES_SIZE (RECORD_MAX_TEXT / 2)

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
		t->next.stack = slicer_numbered(s, record->value, NUMBERED_STACK)->number;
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

	t = record->subject ? slicer_thread_of(s, record->subject, false) : NULL;
	if (t && t->state != THREAD_IDLE)
		slicer_run_thread(s, t, record->cpu);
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

	name = slicer_numbered(s, (uint64_t)record->detail << 32 | (uint32_t)record->value,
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
	Thread *t = slicer_thread_of(s, record->subject, false);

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
			    slicer_thread_of(s, record->subject, true) :
			    NULL;

	if (!t)
		return;

	slicer_renew_thread(s, t, actor);
	t->next = input;
	t->state = THREAD_READY;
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
	slicer_cut_slice(s, t, record->cpu, input);
}

static void leave_cpus(Slicer *s)
{
	for (uint32_t i = 0; i < s->threads.n; i++)
		slicer_leave_cpu(s, table_at(&s->threads, i));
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
		return slicer_take_exec(s, t, record, data);
	case WAIT_SIGNAL:
		return slicer_take_signal(s, t, record);
	case WAIT_TAKE:
		return take_read(s, t, record);
	case WAIT_ENTER:
		return slicer_take_enter(s, t, record, data);
	case WAIT_LEAVE:
		return slicer_take_leave(s, t, record);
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
		slicer_take_stack(s, record, data);
		break;
	case WAIT_TASK:
		slicer_take_task(s, record, data);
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
	slicer_name_executors(s);

	/* An unfinished boot is waiting for one of these. */
	for (uint32_t i = 0; i < s->threads.n; i++) {
		Thread *t = table_at(&s->threads, i);

		if (t->state == THREAD_ASLEEP)
			t->next = (Slice){ .input = INPUT_ASLEEP,
					   .stack = t->next.stack,
					   .was_blocked = t->next.was_blocked };
		if (t->epoch == s->epoch && (t->state == THREAD_ASLEEP || t->state == THREAD_READY))
			slicer_begin_slice(s, t, t->slice ? slice_at(s, t->slice)->cpu : 0,
					   t->next);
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

	t = slicer_thread_of(s, 0, false);
	if (error_of(s))
		return error_of(s);

	*actor_at(s, 0) = (BootActor){ ACTOR_THREAD,	 -1,
				       "start_kernel",	 .start = boot_time(s, 0),
				       .end = UNKNOWN,	 .result = UNKNOWN,
				       .is_kernel = true };
	if (from_start)
		slicer_run_thread(s, t, 0);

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
