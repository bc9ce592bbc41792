/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/*
 * A pinned BPF ring buffer. libbpf's reader would free each record as it hands it over, before it is
 * committed; with this one the caller moves the tail. Positions count bytes from the ring's creation.
 */
typedef struct BpfRing {
	int fd; /* readable while the ring has any record, but woken only when a program asks */
	uint32_t id; /* no other map of this boot has it */
	size_t size;
	unsigned long *tail;
	/* A page with the head, the ring, and then its beginning again, so that no record wraps. */
	const uint8_t *mapping;
} BpfRing;

#define BPF_RING_NONE ((BpfRing){ .fd = -1 })

/* It must be closed also after a failure. */
int bpf_ring_open(BpfRing *ring, const char *path);
void bpf_ring_close(BpfRing *ring);

uint64_t bpf_ring_tail(const BpfRing *ring);
uint64_t bpf_ring_head(const BpfRing *ring);
void bpf_ring_set_tail(BpfRing *ring, uint64_t position);
/* Whether it lies between the tail and the head, or at either. */
bool bpf_ring_holds(const BpfRing *ring, uint64_t position);

/* The record at `position`, which is moved on to the next. Returns false if there is none yet. */
bool bpf_ring_next(const BpfRing *ring, uint64_t *position, Reader *out);
/* The bytes from `position` on, headers included, up to `end` or to where the ring wraps. */
Reader bpf_ring_bytes(const BpfRing *ring, uint64_t position, uint64_t end);
