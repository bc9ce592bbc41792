/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/pmu.h"

/* One of the kernel's ring buffers. Positions count bytes from the start of the boot. */
typedef struct Ring {
	struct perf_event_mmap_page *control; /* NULL until its CPU has come up */
	const uint8_t *data;
	uint64_t size;
} Ring;

static inline uint64_t ring_head(const Ring *ring)
{
	return __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE);
}

static inline uint64_t ring_tail(const Ring *ring)
{
	return __atomic_load_n(&ring->control->data_tail, __ATOMIC_RELAXED);
}

/* Lets the kernel overwrite all that lies before `position`. */
static inline void ring_set_tail(Ring *ring, uint64_t position)
{
	__atomic_store_n(&ring->control->data_tail, position, __ATOMIC_RELEASE);
}

/* What is read may wrap around the ring's end. */
static inline void ring_copy(const Ring *ring, uint64_t position, void *out, size_t size)
{
	size_t offset = position & (ring->size - 1), room = ring->size - offset;

	if (size <= room) {
		memcpy(out, ring->data + offset, size);
	} else {
		memcpy(out, ring->data + offset, room);
		memcpy((uint8_t *)out + room, ring->data, size - room);
	}
}

/* Every ring of every possible CPU. There can be one such set on the machine. */
typedef struct Rings {
	int fds[N_RING_KINDS]; /* to poll; -1 if no event uses that kind */
	Ring *rings;
	uint32_t n, n_mapped;
} Rings;

static inline uint32_t ring_cpu(uint32_t index)
{
	return index / N_RING_KINDS;
}

static inline RingKind ring_kind(uint32_t index)
{
	return index % N_RING_KINDS;
}

/* Returns -EBUSY if they have another reader. With no rings in the status, it needs no PMU. */
int rings_new(const Pmu *pmu, const PmuStatus *status, Rings **out);
Rings *rings_free(Rings *rings);
DEFINE_CLEANUP(Rings *, rings_free)

/* Maps those that have appeared. One that fails does not keep the others from being mapped. */
int rings_map(Rings *rings);
int rings_set_watermark(Rings *rings, RingKind kind, uint32_t bytes);
