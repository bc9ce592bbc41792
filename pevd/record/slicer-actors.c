/* SPDX-License-Identifier: GPL-2.0 */
/* Makes and names the actors, and names their stacks. */
#include "record/slicer-parts.h"

#include <signal.h>

#include "model/executor.h"

#define MAX_COMM 15

void slicer_take_stack(Slicer *s, const WaitRecord *record, Reader frames)
{
	uint64_t address;
	int id;

	if (slicer_numbered(s, record->subject, NUMBERED_STACK)->number != 0)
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
	slicer_numbered(s, record->subject, NUMBERED_STACK)->number = id < 0 ? 0 : id + 1;
}

static void name_actor(Slicer *s, BootActor *actor, const WaitTask *task, const WaitRecord *record)
{
	const char *unit = s->namer->unit(s->namer->userdata, record->value);
	char name[sizeof(task->comm) + 1] = {};

	memcpy(name, task->comm, sizeof(task->comm));
	if (!actor->name || !streq(actor->name, name))
		actor->name = slicer_keep_text(s, name);
	s->tables_size += strlen(unit ?: "");
	actor->unit = unit;
	actor->pid = task->pid;
	actor->tid = task->tid;
	actor->is_kernel = record->detail;
}

void slicer_take_task(Slicer *s, const WaitRecord *record, Reader data)
{
	Thread *t = slicer_thread_of(s, record->subject, false);
	BootActor *actor, *before;
	const char *name;
	WaitTask task;

	reader_get(&data, &task, sizeof(task));
	if (!t || data.error || t->state == THREAD_IDLE)
		return;

	if (task.tid == 0) {
		slicer_leave_cpu(s, t);
		t->state = THREAD_IDLE;
		return;
	}

	/* Its address has gone to another while records were lost. An exec can change the ID too. */
	actor = actor_at(s, t->self);
	if (t->state == THREAD_UNSEEN && known(actor->tid) && actor->tid != task.tid)
		slicer_renew_thread(s, t, -1);
	if (t->state == THREAD_UNSEEN && !s->current[record->cpu])
		slicer_run_thread(s, t, record->cpu);

	actor = actor_at(s, t->self);
	name = actor->name;
	name_actor(s, actor, &task, record);
	t->former_name = actor->name == name ? t->former_name : name;

	/* A child may get as far as its exec without being named, and is put in its unit meanwhile. */
	before = actor->kind == ACTOR_PROGRAM ? actor_at(s, actor->parent) : NULL;
	if (before && actor_is_executor(s->waits, before)) {
		before->pid = before->tid = task.pid;
		before->unit = actor->unit;
		s->tables_size += strlen(actor->unit ?: "");
		before = actor_at(s, before->parent);
	}
	if (before && before->kind == ACTOR_THREAD && before->parent >= 0 && task.pid != 1) {
		before->pid = before->tid = task.pid;
		before->unit = actor->unit;
		s->tables_size += strlen(actor->unit ?: "");
	}
}

static const char *take_text(Reader *data)
{
	const char *text = (const char *)data->data;

	return reader_take(data, strnlen(text, data->left) + 1) ? text : "";
}

void slicer_take_exec(Slicer *s, Thread *t, const WaitRecord *record, Reader data)
{
	const char *file = take_text(&data);
	uint32_t program = slicer_add_actor(s, ACTOR_PROGRAM, (int32_t)t->self);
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
	actor_at(s, t->self)->file = slicer_keep_text(s, file);
	actor_at(s, t->self)->is_kernel = false;
	slicer_cut_slice(s, t, record->cpu, (Slice){});
}

/* The task takes the number early in the exec, so its process can have been seen with it too. */
void slicer_name_executors(Slicer *s)
{
	FOR_EACH(actor, s->waits->actors) {
		if (!actor_is_executor(s->waits, actor))
			continue;

		actor->name = EXECUTOR_NAME;
		actor_at(s, actor->parent)->name = MANAGER_NAME;
		s->tables_size += sizeof(EXECUTOR_NAME MANAGER_NAME);
	}
}

void slicer_take_signal(Slicer *s, const Thread *sender, const WaitRecord *record)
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

void slicer_take_enter(Slicer *s, Thread *t, const WaitRecord *record, Reader data)
{
	static const ActorKind kinds[] = { [WAIT_CALL_INITCALL] = ACTOR_INITCALL,
					   [WAIT_CALL_WORK] = ACTOR_WORK,
					   [WAIT_CALL_ASYNC] = ACTOR_ASYNC,
					   [WAIT_CALL_PROBE] = ACTOR_PROBE };
	Numbered *work = record->detail == WAIT_CALL_WORK ?
				 slicer_numbered(s, record->value, NUMBERED_WORK + t->actor) :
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
		slicer_cut_slice(s, t, record->cpu, input);
		return;
	}

	t->actor = slicer_add_actor(s, kinds[record->detail], (int32_t)t->actor);
	call = actor_at(s, t->actor);
	if (work)
		work->number = t->actor;
	if (call->kind == ACTOR_PROBE) {
		call->name = slicer_keep_text(s, take_text(&data));
		call->device = slicer_keep_text(s, take_text(&data));
	} else if (call->kind == ACTOR_INITCALL) {
		s->namer->initcall(s->namer->userdata, record->value, call);
		s->tables_size += strlen(call->name ?: "") + strlen(call->file ?: "");
	} else {
		call->name = slicer_keep_text(s, s->namer->function(s->namer->userdata,
								    record->value, call->start));
	}
	slicer_cut_slice(s, t, record->cpu, input);
}

void slicer_take_leave(Slicer *s, Thread *t, const WaitRecord *record)
{
	BootActor *call = actor_at(s, t->actor);

	/* It began before the log did, or in a loss. */
	if (!actor_is_call(call) || call->kind != ACTOR_INITCALL + (ActorKind)record->detail)
		return;

	call->end = boot_time(s, s->now);
	if (call->kind == ACTOR_INITCALL || call->kind == ACTOR_PROBE)
		call->result = (int32_t)record->value;
	t->actor = call->parent;
	slicer_cut_slice(s, t, record->cpu, (Slice){});
}
