/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/table.h"
#include "model/stack-copy.h"

typedef struct CopyItem {
	struct CopyKey {
		uint64_t key, tid;
	} key;
	uint64_t position;
	bool is_spent; /* it will not be asked for again */
} CopyItem;

/*
 * A ring of copies. Its tail is the daemon's to move. Only what is unread is mapped, since mapping a
 * page costs about as much as unwinding the stack in it.
 */
typedef struct Copies {
	uint64_t id, size;
	int fd;
	uint8_t *mapping; /* room for all of the file; NULL if it is closed */
	Table index; /* of all copies from `first` to `next`, and some later; each thread's in order */
	unsigned long first, next, mapped; /* the last is up to where, from `first` */
} Copies;

/* It must have been closed, or be all zeros. */
int copies_open(Copies *c, int fd, uint64_t id, uint64_t size);
void copies_close(Copies *c);

/* Brings the index up to the ring's tail and head. */
int copies_update(Copies *c);

static inline CopyItem *copies_find(const Copies *c, uint64_t key, uint32_t tid)
{
	return TABLE_FIND(&c->index, CopyItem, (&(struct CopyKey){ key, tid }));
}

const StackCopy *copies_at(const Copies *c, uint64_t position);

static inline size_t copy_size(const StackCopy *copy)
{
	return offsetof(StackCopy, key) + copy->size;
}
