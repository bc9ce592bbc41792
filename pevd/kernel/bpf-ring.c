/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/bpf-ring.h"

#include <sched.h>
#include <sys/mman.h>

#include "kernel/bpf.h"

/* A writer holds a record for microseconds, unless it is a virtual CPU that has been put aside. */
#define MAX_YIELDS 100
/* More than any of pevd's programs writes, and whole pages. */
#define MAX_RECORD_SIZE (64 << 10)

static size_t mapping_size(const BpfRing *ring)
{
	return getpagesize() + ring->size + MIN(ring->size, MAX_RECORD_SIZE);
}

int bpf_ring_open(BpfRing *ring, const char *path)
{
	struct bpf_map_info info = {};
	void *p;
	int r;

	*ring = (BpfRing){ .fd = bpf_obj_get(path) };
	r = ring->fd < 0 ? ring->fd :
			   bpf_obj_get_info_by_fd(ring->fd, &info, &(uint32_t){ sizeof(info) });
	if (r < 0)
		return r;
	ring->id = info.id;
	ring->size = info.max_entries;

	p = mmap(NULL, getpagesize(), PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);
	if (p == MAP_FAILED)
		return negative_errno();
	ring->tail = p;

	p = mmap(NULL, mapping_size(ring), PROT_READ, MAP_SHARED, ring->fd, getpagesize());
	if (p == MAP_FAILED)
		return negative_errno();
	ring->mapping = p;
	return 0;
}

void bpf_ring_close(BpfRing *ring)
{
	if (ring->mapping)
		munmap((void *)ring->mapping, mapping_size(ring));
	if (ring->tail)
		munmap(ring->tail, getpagesize());
	closep(&ring->fd);
	*ring = BPF_RING_NONE;
}

uint64_t bpf_ring_tail(const BpfRing *ring)
{
	return __atomic_load_n(ring->tail, __ATOMIC_RELAXED);
}

uint64_t bpf_ring_head(const BpfRing *ring)
{
	return __atomic_load_n((const unsigned long *)ring->mapping, __ATOMIC_ACQUIRE);
}

void bpf_ring_set_tail(BpfRing *ring, uint64_t position)
{
	__atomic_store_n(ring->tail, position, __ATOMIC_RELEASE);
}

bool bpf_ring_holds(const BpfRing *ring, uint64_t position)
{
	/* The kernel's positions are longs, and wrap. */
	unsigned long tail = bpf_ring_tail(ring), head = bpf_ring_head(ring);

	return (unsigned long)position - tail <= head - tail;
}

bool bpf_ring_next(const BpfRing *ring, uint64_t *position, Reader *out)
{
	const uint8_t *record = ring->mapping + getpagesize() + (*position & (ring->size - 1));

	if ((unsigned long)*position == bpf_ring_head(ring))
		return false;

	for (int i = 0; i < MAX_YIELDS; i++) {
		uint32_t size = __atomic_load_n((const uint32_t *)record, __ATOMIC_ACQUIRE);

		if (!(size & BPF_RINGBUF_BUSY_BIT)) {
			/* The programs discard nothing, and write whole words. */
			*out = reader_of(record + BPF_RINGBUF_HDR_SZ, size);
			*position += BPF_RINGBUF_HDR_SZ + size;
			return true;
		}
		sched_yield();
	}

	return false;
}

Reader bpf_ring_bytes(const BpfRing *ring, uint64_t position, uint64_t end)
{
	size_t at = position & (ring->size - 1);

	return reader_of(ring->mapping + getpagesize() + at, MIN(end - position, ring->size - at));
}
