/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/*
 * A hash table of fixed-size items that lie in one array, so that an item's position can serve as
 * its ID and the whole can be stored as it is. An item begins with its key: a multiple of 4 bytes,
 * with no padding. Adding an item invalidates pointers to the others.
 */
typedef struct Table {
	size_t item_size, key_size;
	Buffer items;
	uint32_t n;
	uint32_t *slots; /* position + 1, or 0 */
	uint32_t n_slots;
	uint64_t seed;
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

/* Sizes the index for `n` items in all, which spares it growing by steps. */
int table_reserve(Table *t, uint32_t n);
/* Frees the index. Until the table is cleared, its items can only be reached by their positions. */
void table_drop_index(Table *t);
/*
 * Moves the items of `from`, which is left empty, over those of `t`, whose own must be the first of
 * them. The rest are spare room. They can still be read there until they are written over, so a
 * table can be rebuilt in place.
 */
void table_take_room(Table *t, Table *from);

#define HASH_FACTOR UINT64_C(0x9e3779b97f4a7c15)

static inline uint64_t hash_mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * HASH_FACTOR;
	return hash ^ hash >> 32;
}

static ALWAYS_INLINE uint64_t table_word(const void *key, size_t offset, size_t key_size)
{
	uint64_t word;
	uint32_t half;

	if (key_size - offset < sizeof(word)) {
		memcpy(&half, (const uint8_t *)key + offset, sizeof(half));
		return half;
	}

	memcpy(&word, (const uint8_t *)key + offset, sizeof(word));
	return word;
}

/* These are given the table's sizes, so that a caller who knows them gets straight code. */
static ALWAYS_INLINE uint32_t table_home(const Table *t, const void *key, size_t key_size)
{
	uint64_t hash = t->seed;

#pragma GCC unroll 4
	for (size_t at = 0; at < key_size; at += sizeof(uint64_t))
		hash = hash_mix(hash, table_word(key, at, key_size));

	/* Only the high half depends on every bit of the last word. */
	return (hash >> 32) * t->n_slots >> 32;
}

static inline uint32_t table_next_slot(const Table *t, uint32_t i)
{
	return i + 1 < t->n_slots ? i + 1 : 0;
}

/* The slot that has the key, or else the free one where it belongs. There must be slots. */
static ALWAYS_INLINE uint32_t *table_slot(const Table *t, const void *key, size_t key_size,
					  size_t item_size)
{
	for (uint32_t i = table_home(t, key, key_size);; i = table_next_slot(t, i)) {
		uint64_t difference = 0;

		if (t->slots[i] == 0)
			return &t->slots[i];

#pragma GCC unroll 4
		for (size_t at = 0; at < key_size; at += sizeof(uint64_t))
			difference |= table_word(key, at, key_size) ^
				      table_word(t->items.data + (t->slots[i] - 1) * item_size, at,
						 key_size);
		if (difference == 0)
			return &t->slots[i];
	}
}

/* For one more item. Returns the free slot for its key, or NULL without memory. */
uint32_t *table_make_room(Table *t, const void *key);

static ALWAYS_INLINE int table_add_sized(Table *t, const void *key, size_t key_size,
					 size_t item_size)
{
	uint32_t *slot = t->slots ? table_slot(t, key, key_size, item_size) : NULL;
	uint8_t *item;

	if (slot && *slot)
		return (int)*slot - 1;
	if (!slot || t->n >= t->n_slots / 4 * 3)
		slot = table_make_room(t, key);

	item = slot ? buffer_extend(&t->items, item_size) : NULL;
	if (!item)
		return -ENOMEM;

	memcpy(item, key, key_size);
	memset(item + key_size, 0, item_size - key_size);
	*slot = t->n + 1;
	return (int)t->n++;
}

static ALWAYS_INLINE void *table_find_sized(const Table *t, const void *key, size_t key_size,
					    size_t item_size)
{
	uint32_t slot = t->n > 0 ? *table_slot(t, key, key_size, item_size) : 0;

	return slot ? t->items.data + (slot - 1) * item_size : NULL;
}

/* table_find() and table_add(), for what is done for every sample. */
#define TABLE_FIND(t, type, key_pointer) \
	((type *)table_find_sized(t, key_pointer, sizeof(((type *)0)->key), sizeof(type)))
#define TABLE_ADD(t, type, key_pointer) \
	table_add_sized(t, key_pointer, sizeof(((type *)0)->key), sizeof(type))

void table_encode(const Table *t, Buffer *out);
/* Into an empty table. */
int table_decode(Table *t, Reader *in);

uint64_t hash_bytes(const void *data, size_t size);
