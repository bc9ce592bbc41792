/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/copies.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/mman.h>

/* As in kernel/bpf-ring.c. */
#define MAX_YIELDS 100

/* Where the ring begins in its file: after the tail's page and the head's. */
static size_t start_of_ring(void)
{
	return 2 * (size_t)getpagesize();
}

static size_t mapping_size(const Copies *c)
{
	return start_of_ring() + c->size + STACK_COPY_MAX;
}

static void *reserve(void *at, size_t size)
{
	void *p = mmap(at, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | (at ? MAP_FIXED : 0), -1,
		       0);

	return p == MAP_FAILED ? NULL : p;
}

static int map(const Copies *c, size_t offset, size_t size)
{
	return mmap(c->mapping + offset, size, PROT_READ, MAP_SHARED | MAP_FIXED, c->fd,
		    (off_t)offset) == MAP_FAILED ?
		       negative_errno() :
		       0;
}

int copies_open(Copies *c, int fd, uint64_t id, uint64_t size)
{
	if (size < STACK_COPY_MAX || (size & (size - 1)) != 0)
		return -EINVAL;

	*c = (Copies){ .id = id, .size = size, .index = TABLE_OF(CopyItem) };
	c->mapping = reserve(NULL, mapping_size(c));
	if (!c->mapping)
		return negative_errno();

	c->fd = fcntl(fd, F_DUPFD_CLOEXEC, 0);
	return c->fd < 0 ? negative_errno() : map(c, 0, start_of_ring());
}

void copies_close(Copies *c)
{
	if (c->mapping) {
		munmap(c->mapping, mapping_size(c));
		closep(&c->fd);
	}
	table_clear(&c->index);
	*c = (Copies){};
}

const StackCopy *copies_at(const Copies *c, uint64_t position)
{
	return (const StackCopy *)(c->mapping + start_of_ring() + (position & (c->size - 1)));
}

static int start_anew(Copies *c, unsigned long tail)
{
	table_clear(&c->index);
	c->first = c->next = c->mapped = tail;

	return reserve(c->mapping + start_of_ring(), c->size + STACK_COPY_MAX) ? 0 :
										 negative_errno();
}

static int map_up_to(Copies *c, unsigned long head)
{
	size_t page = getpagesize();
	int r = 0;

	while (r == 0 && c->mapped != head) {
		size_t from = c->mapped & (c->size - 1), n = MIN(head - c->mapped, c->size - from);
		size_t overhang = from + n == c->size ? STACK_COPY_MAX : 0;

		r = map(c, start_of_ring() + from / page * page, from % page + n + overhang);
		c->mapped += n;
	}

	return r;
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
	int r;

	if (!c->mapping)
		return 0;

	tail = __atomic_load_n((const unsigned long *)c->mapping, __ATOMIC_RELAXED);
	head = __atomic_load_n((const unsigned long *)(c->mapping + start_of_ring() / 2),
			       __ATOMIC_ACQUIRE);
	if (head - tail > c->size)
		tail = head;

	r = tail != c->first || head - tail < c->mapped - tail ? start_anew(c, tail) : 0;
	r = r ?: map_up_to(c, head);
	if (r < 0)
		return r;

	/* `next` stays at one that is busy, so that the next call looks at it again. */
	for (unsigned long at = c->next;
	     head - at >= sizeof(StackCopy) && at % sizeof(uint64_t) == 0;) {
		const StackCopy *copy = copies_at(c, at);
		uint32_t state = await_size(copy);
		size_t size = offsetof(StackCopy, key) + (state & ~STACK_COPY_BUSY);
		int position;

		if (size < sizeof(*copy) || size > MIN(STACK_COPY_MAX, head - at) ||
		    size % sizeof(uint64_t) != 0)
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
