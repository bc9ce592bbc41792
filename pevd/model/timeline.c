/* SPDX-License-Identifier: GPL-2.0 */
#include "model/timeline.h"

typedef struct OpenInitcall {
	uint32_t key; /* the task */
	uint32_t position;
} OpenInitcall;

void timeline_init(Timeline *t)
{
	*t = (Timeline){ .open = TABLE_OF(OpenInitcall), .units = TABLE_OF(UnitTimes) };
}

void timeline_clear(Timeline *t)
{
	buffer_clear(&t->initcalls);
	table_clear(&t->open);
	table_clear(&t->units);
}

static int note_open(Timeline *t, uint32_t position)
{
	int i = table_add(&t->open, &timeline_initcall(t, position)->tid);

	if (i >= 0)
		((OpenInitcall *)table_at(&t->open, i))->position = position;
	return MIN(i, 0);
}

uint32_t timeline_find_open(const Timeline *t, uint32_t tid)
{
	const OpenInitcall *open = TABLE_FIND(&t->open, OpenInitcall, &tid);

	return open ? open->position + 1 : 0;
}

static Initcall *close_initcall(Timeline *t, uint32_t tid)
{
	uint32_t found = timeline_find_open(t, tid);

	if (!found)
		return NULL;

	table_remove(&t->open, &tid);
	timeline_initcall(t, found - 1)->state = INITCALL_ABANDONED;
	return timeline_initcall(t, found - 1);
}

int timeline_start_initcall(Timeline *t, const Initcall *call)
{
	/* They do not nest, so if the task is in one, the record of its end was lost. */
	close_initcall(t, call->tid);

	if (timeline_n_initcalls(t) >= TIMELINE_MAX_INITCALLS)
		return 0;

	buffer_put(&t->initcalls, call, sizeof(*call));
	if (t->initcalls.error || call->state != INITCALL_OPEN)
		return t->initcalls.error;

	return note_open(t, timeline_n_initcalls(t) - 1);
}

void timeline_finish_initcall(Timeline *t, uint32_t tid, uint64_t time, int32_t result)
{
	Initcall *call = close_initcall(t, tid);

	if (!call)
		return;

	/* The task may have moved to a CPU whose clock is a little behind. */
	call->end = MAX(time, call->start);
	call->result = result;
	call->state = INITCALL_RETURNED;
}

int timeline_add_unit_times(Timeline *t, const UnitTimes *times)
{
	struct UnitTimesKey key = times->key;
	UnitTimes *sum;
	int position;

	if (t->units.n >= TIMELINE_MAX_UNITS && !table_find(&t->units, &key))
		key.unit = STRING_FOLDED;

	position = TABLE_ADD(&t->units, UnitTimes, &key);
	if (position < 0)
		return position;

	sum = table_at(&t->units, position);
	sum->running += times->running;
	sum->waiting += times->waiting;
	sum->blocked += times->blocked;
	return 0;
}

int timeline_move_names(Timeline *t, Profile *to, const Profile *from)
{
	CLEANUP(table_clear) Table old = t->units;

	t->units = TABLE_OF(UnitTimes);
	for (uint32_t i = 0; i < old.n; i++) {
		UnitTimes times = *(const UnitTimes *)table_at(&old, i);
		int unit = profile_copy_string(to, from, times.key.unit);

		times.key.unit = unit;
		if (unit < 0 || timeline_add_unit_times(t, &times) < 0)
			return -ENOMEM;
	}

	for (uint32_t i = 0; i < timeline_n_initcalls(t); i++) {
		Initcall *call = timeline_initcall(t, i);
		int object = profile_copy_object(to, from, call->object);
		int unit = profile_copy_string(to, from, call->unit);

		if (object < 0 || unit < 0)
			return -ENOMEM;
		call->object = object;
		call->unit = unit;
	}

	return 0;
}

void timeline_encode(const Timeline *t, Buffer *out)
{
	buffer_put_u64(out, t->has_clock_offset);
	buffer_put_u64(out, t->clock_offset);
	buffer_put_blob(out, t->initcalls.data, t->initcalls.size);
	table_encode(&t->units, out);
}

static bool ids_are_valid(const Timeline *t, const Profile *p)
{
	uint32_t n_strings = pool_size(&p->strings);

	if (timeline_n_initcalls(t) > TIMELINE_MAX_INITCALLS)
		return false;

	for (uint32_t i = 0; i < timeline_n_initcalls(t); i++) {
		const Initcall *call = timeline_initcall(t, i);

		if (call->object >= p->objects.n || call->unit >= n_strings ||
		    call->phase >= N_BOOT_PHASES ||
		    (call->state == INITCALL_RETURNED && call->end < call->start))
			return false;
	}

	for (uint32_t i = 0; i < t->units.n; i++) {
		const UnitTimes *times = table_at(&t->units, i);

		if (times->key.unit >= n_strings || times->key.phase >= N_BOOT_PHASES)
			return false;
	}

	for (uint32_t i = 0; i < p->entries.n; i++)
		if (profile_entry(p, i).key.initcall > timeline_n_initcalls(t))
			return false;

	return true;
}

int timeline_decode(Timeline *t, Reader *in, const Profile *p)
{
	Reader initcalls;
	int r;

	t->has_clock_offset = reader_u64(in);
	t->clock_offset = (int64_t)reader_u64(in);
	initcalls = reader_blob(in);
	if (in->error || initcalls.left % sizeof(Initcall) != 0)
		return -EBADMSG;

	buffer_put(&t->initcalls, initcalls.data, initcalls.left);
	r = t->initcalls.error ?: table_decode(&t->units, in);
	for (uint32_t i = 0; i < timeline_n_initcalls(t) && r == 0; i++)
		if (timeline_initcall(t, i)->state == INITCALL_OPEN)
			r = note_open(t, i);
	if (r < 0)
		return r;

	return ids_are_valid(t, p) ? 0 : -EBADMSG;
}
