/* SPDX-License-Identifier: GPL-2.0 */
/* Keeps the threads, and begins their slices. */
#include "record/slicer-parts.h"

const char *slicer_keep_text(Slicer *s, const char *bytes)
{
	const char *text = bytes[0] ? waits_keep_name(s->arena, bytes) : NULL;

	s->tables_size += 2 * strlen(text ?: "");
	return text;
}

uint32_t slicer_add_actor(Slicer *s, ActorKind kind, int32_t parent)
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

void slicer_leave_cpu(Slicer *s, const Thread *t)
{
	if (t->state == THREAD_RUNNING && t->epoch == s->epoch && t->slice) {
		end_slice(s, t);
		s->current[slice_at(s, t->slice)->cpu] = 0;
	}
}

void slicer_renew_thread(Slicer *s, Thread *t, int32_t parent)
{
	uint32_t actor = slicer_add_actor(s, ACTOR_THREAD, parent);

	slicer_leave_cpu(s, t);
	*t = (Thread){ t->key, THREAD_UNSEEN, s->epoch, .self = actor, .actor = actor };
}

Thread *slicer_thread_of(Slicer *s, uint64_t address, bool is_new)
{
	uint32_t n = s->threads.n;
	int position = TABLE_ADD(&s->threads, Thread, &address);
	Thread *t = position < 0 ? NULL : table_at(&s->threads, position);

	if (!t)
		s->error = -ENOMEM;
	else if (is_new)
		return t;
	else if (s->threads.n > n || t->state == THREAD_GONE)
		slicer_renew_thread(s, t, -1);
	else if (t->epoch != s->epoch && t->state != THREAD_IDLE)
		*t = (Thread){ address, THREAD_UNSEEN, s->epoch, .self = t->self,
			       .actor = t->self };
	return t;
}

Numbered *slicer_numbered(Slicer *s, uint64_t subject, uint64_t kind)
{
	static Numbered spare;
	int position = TABLE_ADD(&s->numbers, Numbered, &((struct NumberedKey){ subject, kind }));

	if (position < 0)
		s->error = -ENOMEM;
	return position < 0 ? &spare : table_at(&s->numbers, position);
}

void slicer_begin_slice(Slicer *s, Thread *t, uint32_t cpu, Slice input)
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

void slicer_cut_slice(Slicer *s, Thread *t, uint32_t cpu, Slice input)
{
	end_slice(s, t);
	slicer_begin_slice(s, t, cpu, input);
}

void slicer_run_thread(Slicer *s, Thread *t, uint32_t cpu)
{
	/* A wake-up that came just before the sleep is not kept. */
	if (t->state != THREAD_READY)
		t->next = (Slice){ .input = t->state == THREAD_ASLEEP ? INPUT_RESUMED :
									INPUT_UNSEEN };
	if (t->next.input == INPUT_WOKEN)
		t->woken_by = t->next.origin == ORIGIN_TASK ? t->next.from : 0;

	/* It is on another only if the log contradicts itself. */
	slicer_leave_cpu(s, t);
	slicer_begin_slice(s, t, cpu, t->next);
	t->state = THREAD_RUNNING;
	s->current[cpu] = s->slices.error ? 0 : t - (Thread *)s->threads.items.data + 1;
}
