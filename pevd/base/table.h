/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/*
 * A hash table of fixed-size items that lie in one array, so that an item's position can serve as
 * its ID and the whole can be stored as it is. An item begins with its key: a multiple of 8 bytes,
 * with no padding. Adding an item invalidates pointers to the others.
 */
typedef struct Table {
	size_t item_size, key_size;
	Buffer items;
	uint32_t n;
	uint32_t *slots; /* position + 1, or 0 */
	uint32_t n_slots;
} Table;

/* For an item type whose first member is called `key`. */
#define TABLE_OF(type) ((Table){ .item_size = sizeof(type), .key_size = sizeof(((type *)0)->key) })

/* Leaves it empty and usable. */
void table_clear(Table *t);

static inline void *table_at(const Table *t, uint32_t position)
{
	return t->items.data + position * t->item_size;
}

void *table_find(const Table *t, const void *key);
/* Returns the key's position, or -ENOMEM. The rest of a new item is zero. */
int table_add(Table *t, const void *key);
/* The last item takes its position. */
void table_remove(Table *t, const void *key);

void table_encode(const Table *t, Buffer *out);
/* Into an empty table. */
int table_decode(Table *t, Reader *in);

uint64_t hash_bytes(const void *data, size_t size);
