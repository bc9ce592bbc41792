/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/pmu.h"

struct bpf_object;

/*
 * A ring of copies of user stacks, as the daemon has it: the tail and the head, and none of the copies.
 * Its descriptor wakes an edge-triggered reader when a quarter of it is unread.
 */
typedef struct CopyRing {
	int fd;
	uint64_t id; /* no other ring of this process has it; 0 if there is no ring */
	uint64_t size;
	unsigned long *tail;
	const unsigned long *head;
} CopyRing;

#define COPY_RING_NONE ((CopyRing){ .fd = -1 })

/* Returns -ENODEV if the kernel makes no copies. */
int copy_ring_open_kernel(CopyRing *ring, const Pmu *pmu);
/* Of the kernel's. Unless it has that size, all in it is lost. It cannot grow past the boot parameter. */
int copy_ring_resize(CopyRing *ring, uint32_t size);

/* Before an object file that includes copies.bpf.h is loaded. */
int copy_ring_prepare(struct bpf_object *object);
/* One that such a file has made. */
int copy_ring_open_pinned(CopyRing *ring, const char *path);

void copy_ring_close(CopyRing *ring);

static inline uint64_t copy_ring_head(const CopyRing *ring)
{
	return __atomic_load_n(ring->head, __ATOMIC_ACQUIRE);
}

static inline uint64_t copy_ring_tail(const CopyRing *ring)
{
	return __atomic_load_n(ring->tail, __ATOMIC_RELAXED);
}

static inline void copy_ring_set_tail(const CopyRing *ring, uint64_t position)
{
	__atomic_store_n(ring->tail, position, __ATOMIC_RELEASE);
}
