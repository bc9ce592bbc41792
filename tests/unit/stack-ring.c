// SPDX-License-Identifier: GPL-2.0
#include "stack-ring.h"

#include <sys/mman.h>

#include "base/file.h"

static size_t file_size(const StackRing *ring)
{
	return 2 * (getpagesize() + ring->size);
}

int stack_ring_open(StackRing *ring, size_t size)
{
	size_t page = getpagesize();
	uint8_t *p;

	*ring = (StackRing){ .fd = memfd_new("copies"), .size = size };
	if (ring->fd < 0 || ftruncate(ring->fd, (off_t)file_size(ring)) < 0)
		return negative_errno();

	p = mmap(NULL, file_size(ring), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (p == MAP_FAILED)
		return negative_errno();

	ring->tail = (unsigned long *)p;
	ring->head = (unsigned long *)(p + page);
	ring->data = p + 2 * page;
	return 0;
}

void stack_ring_close(StackRing *ring)
{
	munmap(ring->tail, file_size(ring));
	closep(&ring->fd);
}

int stack_ring_put(StackRing *ring, StackCopy header, const void *words, size_t size)
{
	StackCopy *copy = stack_ring_at(ring, *ring->head);

	if (*ring->head + sizeof(header) + size - *ring->tail > ring->size)
		return -ENOSPC;

	header.size = sizeof(header) - offsetof(StackCopy, key) + size;
	*copy = header;
	memcpy(copy + 1, words, size);
	*ring->head += sizeof(header) + size;
	return 0;
}
