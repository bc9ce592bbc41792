/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/copies.h"

#include <sched.h>
#include <sys/mman.h>

/* As in kernel/bpf-ring.c. */
#define MAX_YIELDS 100

static size_t mapping_size(const Copies *c)
{
	return getpagesize() + c->size + STACK_COPY_MAX;
}

static const uint8_t *map(int fd, size_t size, off_t offset)
{
	void *p = mmap(NULL, size, PROT_READ, MAP_SHARED, fd, offset);

	return p == MAP_FAILED ? NULL : p;
}

int copies_open(Copies *c, int fd, uint64_t id, uint64_t size)
{
	if (size < STACK_COPY_MAX || (size & (size - 1)) != 0)
		return -EINVAL;

	*c = (Copies){ .id = id, .size = size, .index = TABLE_OF(CopyItem) };
	c->tail_page = map(fd, getpagesize(), 0);
	c->mapping = c->tail_page ? map(fd, mapping_size(c), getpagesize()) : NULL;
	return c->mapping ? 0 : negative_errno();
}

void copies_close(Copies *c)
{
	if (c->mapping)
		munmap((void *)c->mapping, mapping_size(c));
	if (c->tail_page)
		munmap((void *)c->tail_page, getpagesize());
	table_clear(&c->index);
	*c = (Copies){};
}

const StackCopy *copies_at(const Copies *c, uint64_t position)
{
	return (const StackCopy *)(c->mapping + getpagesize() + (position & (c->size - 1)));
}

static uint32_t await_size(const StackCopy *copy)
{
	uint32_t size = __atomic_load_n(&copy->size, __ATOMIC_ACQUIRE);

	for (int i = 0; i < MAX_YIELDS && size & STACK_COPY_BUSY; i++) {
		sched_yield();
		size = __atomic_load_n(&copy->size, __ATOMIC_ACQUIRE);
	}

	return size;
}

int copies_update(Copies *c)
{
	unsigned long tail, head;

	if (!c->mapping)
		return 0;

	tail = __atomic_load_n((const unsigned long *)c->tail_page, __ATOMIC_RELAXED);
	head = __atomic_load_n((const unsigned long *)c->mapping, __ATOMIC_ACQUIRE);
	if (tail != c->first) {
		table_clear(&c->index);
		c->first = c->next = tail;
	}

	/* `next` stays at one that is busy, so that the next call looks at it again. */
	for (unsigned long at = c->next; at != head && head - at <= c->size;) {
		const StackCopy *copy = copies_at(c, at);
		uint32_t state = await_size(copy);
		size_t size = offsetof(StackCopy, key) + (state & ~STACK_COPY_BUSY);
		int position;

		if (size < sizeof(*copy) || size > STACK_COPY_MAX || size % sizeof(uint64_t) != 0)
			break;

		if (!(state & STACK_COPY_BUSY)) {
			position = TABLE_ADD(&c->index, CopyItem,
					     (&(struct CopyKey){ copy->key, copy->tid }));
			if (position < 0)
				return position;
			((CopyItem *)table_at(&c->index, position))->position = at;
			c->next += c->next == at ? size : 0;
		}
		at += size;
	}

	return 0;
}
