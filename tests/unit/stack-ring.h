/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/stack-copy.h"
#include "model/unwinding.h"

/* The kernel's side of a ring of copies, in a memfd. */
typedef struct StackRing {
	int fd;
	size_t size;
	unsigned long *tail, *head;
	uint8_t *data; /* a record that wraps goes on past the end, as if it were mapped twice */
} StackRing;

int stack_ring_open(StackRing *ring, size_t size);
void stack_ring_close(StackRing *ring);

/* `words` are the registers and the bytes. Sets the size in the header. Returns -ENOSPC if it is full. */
int stack_ring_put(StackRing *ring, StackCopy header, const void *words, size_t size);

static inline StackCopy *stack_ring_at(const StackRing *ring, unsigned long position)
{
	return (StackCopy *)(ring->data + position % ring->size);
}
