/* SPDX-License-Identifier: GPL-2.0 */
#include "base/table.h"

#include <sys/auxv.h>

#define MAX_ITEMS (UINT32_C(1) << 28)

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * UINT64_C(0x9e3779b97f4a7c15);
	return hash ^ hash >> 32;
}

uint64_t hash_bytes(const void *data, size_t size)
{
	/* Any user can choose task names and addresses, so they must not know what collides. */
	static uint64_t seed;
	const uint8_t *p = data;
	uint64_t hash, word;

	if (seed == 0)
		memcpy(&seed, (const void *)getauxval(AT_RANDOM), sizeof(seed));

	for (hash = seed; size >= sizeof(word); size -= sizeof(word), p += sizeof(word)) {
		memcpy(&word, p, sizeof(word));
		hash = mix(hash, word);
	}

	for (word = size; size > 0; size--)
		word = word << 8 | *p++;

	return mix(hash, word);
}

void table_clear(Table *t)
{
	buffer_clear(&t->items);
	free(t->slots);
	*t = (Table){ .item_size = t->item_size, .key_size = t->key_size };
}

static uint32_t home_of(const Table *t, const void *key)
{
	return hash_bytes(key, t->key_size) & (t->n_slots - 1);
}

/* The slot that has the key, or else the free one where it belongs. */
static uint32_t *slot_of(const Table *t, const void *key)
{
	uint32_t i = home_of(t, key);

	while (t->slots[i] && memcmp(table_at(t, t->slots[i] - 1), key, t->key_size) != 0)
		i = (i + 1) & (t->n_slots - 1);

	return &t->slots[i];
}

static int grow_slots(Table *t)
{
	uint32_t n_slots = t->n_slots ? 2 * t->n_slots : 16;
	uint32_t *slots = t->n < MAX_ITEMS ? calloc(n_slots, sizeof(*slots)) : NULL;

	if (!slots)
		return -ENOMEM;

	free(t->slots);
	t->slots = slots;
	t->n_slots = n_slots;
	for (uint32_t i = 0; i < t->n; i++)
		*slot_of(t, table_at(t, i)) = i + 1;

	return 0;
}

void *table_find(const Table *t, const void *key)
{
	uint32_t slot = t->n > 0 ? *slot_of(t, key) : 0;

	return slot ? table_at(t, slot - 1) : NULL;
}

int table_add(Table *t, const void *key)
{
	uint32_t *slot;
	uint8_t *item;

	if (t->n >= t->n_slots / 4 * 3 && grow_slots(t) < 0)
		return -ENOMEM;

	slot = slot_of(t, key);
	if (*slot)
		return (int)*slot - 1;

	item = buffer_extend(&t->items, t->item_size);
	if (!item)
		return -ENOMEM;

	memcpy(item, key, t->key_size);
	memset(item + t->key_size, 0, t->item_size - t->key_size);
	*slot = ++t->n;

	return (int)t->n - 1;
}

void table_remove(Table *t, const void *key)
{
	uint32_t mask = t->n_slots - 1, position, hole;
	uint32_t *slot = t->n > 0 ? slot_of(t, key) : NULL;

	if (!slot || !*slot)
		return;

	/* Close the hole, so that no search stops at it too soon. */
	position = *slot - 1;
	hole = slot - t->slots;
	for (uint32_t i = (hole + 1) & mask; t->slots[i]; i = (i + 1) & mask) {
		uint32_t home = home_of(t, table_at(t, t->slots[i] - 1));

		if (((i - home) & mask) >= ((i - hole) & mask)) {
			t->slots[hole] = t->slots[i];
			hole = i;
		}
	}
	t->slots[hole] = 0;

	t->n--;
	t->items.size -= t->item_size;
	if (position != t->n) {
		*slot_of(t, table_at(t, t->n)) = position + 1;
		memcpy(table_at(t, position), table_at(t, t->n), t->item_size);
	}
}

void table_encode(const Table *t, Buffer *out)
{
	buffer_put_blob(out, t->items.data, t->items.size);
}

int table_decode(Table *t, Reader *in)
{
	Reader items = reader_blob(in);

	while (items.left > 0) {
		const void *item = reader_take(&items, t->item_size);
		uint32_t expected = t->n;
		int position;

		if (!item)
			return -EBADMSG;

		position = table_add(t, item);
		if (position < 0)
			return position;
		if ((uint32_t)position != expected)
			return -EBADMSG;

		memcpy(table_at(t, position), item, t->item_size);
	}

	return in->error;
}
