/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/sleepers.h"

#include <signal.h>
#include <sys/mman.h>

/* For some thousand threads. Pages are taken only as they are needed. */
#define ROOM_SIZE (4 << 20)
#define MIN_WASTE (128 << 10)
/* For each that is kept. */
#define RESCUES_PER_CHECK 64

typedef struct Sleeper {
	uint32_t key;
	uint32_t offset;
} Sleeper;

void sleepers_init(Sleepers *s)
{
	*s = (Sleepers){ .index = TABLE_OF(Sleeper) };
}

void sleepers_clear(Sleepers *s)
{
	if (s->room)
		munmap(s->room, ROOM_SIZE);
	table_clear(&s->index);
	sleepers_init(s);
}

static const StackCopy *copy_at(const Sleepers *s, size_t offset)
{
	return (const StackCopy *)(s->room + offset);
}

const StackCopy *sleepers_find(const Sleepers *s, uint64_t key, uint32_t tid)
{
	const Sleeper *sleeper = TABLE_FIND(&s->index, Sleeper, &tid);

	return sleeper && copy_at(s, sleeper->offset)->key == key ? copy_at(s, sleeper->offset) :
								    NULL;
}

void sleepers_forget(Sleepers *s, uint32_t tid)
{
	const Sleeper *sleeper = TABLE_FIND(&s->index, Sleeper, &tid);

	if (!sleeper)
		return;

	s->alive -= copy_size(copy_at(s, sleeper->offset));
	table_remove(&s->index, &tid);
}

static void compact(Sleepers *s)
{
	size_t to = 0;

	for (size_t from = 0, size; from < s->used; from += size) {
		Sleeper *sleeper = TABLE_FIND(&s->index, Sleeper, &copy_at(s, from)->tid);

		size = copy_size(copy_at(s, from));
		if (!sleeper || sleeper->offset != from)
			continue;

		memmove(s->room + to, s->room + from, size);
		sleeper->offset = to;
		to += size;
	}

	s->used = to;
}

static bool make_room(Sleepers *s)
{
	void *p = mmap(NULL, ROOM_SIZE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (p == MAP_FAILED)
		return false;
	if (mlock2(p, ROOM_SIZE, MLOCK_ONFAULT) < 0 || madvise(p, ROOM_SIZE, MADV_DONTDUMP) < 0) {
		munmap(p, ROOM_SIZE);
		return false;
	}

	s->room = p;
	return true;
}

static void take_in(Sleepers *s, const StackCopy *copy)
{
	size_t size = copy_size(copy);
	int position;

	sleepers_forget(s, copy->tid);
	s->rescued++;
	if (s->used - s->alive > MAX(MIN_WASTE, s->alive / 4))
		compact(s);
	if (s->used + size > ROOM_SIZE || (!s->room && !make_room(s)))
		return;

	position = table_add(&s->index, &copy->tid);
	if (position < 0)
		return;

	((Sleeper *)table_at(&s->index, position))->offset = s->used;
	memcpy(s->room + s->used, copy, size);
	s->used += size;
	s->alive += size;
}

/* The end of a sleep can go unseen. That thread's next one makes up for it, unless it has exited. */
static void forget_the_dead(Sleepers *s)
{
	for (uint32_t i = s->index.n; i-- > 0;) {
		uint32_t tid = ((const Sleeper *)table_at(&s->index, i))->key;

		if (kill((pid_t)tid, 0) < 0 && errno == ESRCH)
			sleepers_forget(s, tid);
	}

	s->rescued = 0;
}

void sleepers_rescue(Sleepers *s, const Copies *ring, uint64_t position)
{
	if (s->rescued > RESCUES_PER_CHECK * s->index.n)
		forget_the_dead(s);

	for (uint32_t i = 0; i < ring->index.n; i++) {
		const CopyItem *item = table_at(&ring->index, i);

		if (!item->is_spent && (unsigned long)(item->position - ring->first) <
					       (unsigned long)(position - ring->first))
			take_in(s, copies_at(ring, item->position));
	}
}
