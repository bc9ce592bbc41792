/* SPDX-License-Identifier: GPL-2.0 */
#include "base/table.h"

#include <sys/auxv.h>

#define MAX_ITEMS (UINT32_C(1) << 28)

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
		hash = hash_mix(hash, word);
	}

	for (word = size; size > 0; size--)
		word = word << 8 | *p++;

	return hash_mix(hash, word);
}

void table_clear(Table *t)
{
	buffer_clear(&t->items);
	free(t->slots);
	*t = (Table){ .item_size = t->item_size, .key_size = t->key_size };
}

static uint32_t *slot_of(const Table *t, const void *key)
{
	return table_slot(t, key, t->key_size, t->item_size);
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
	t->seed = hash_bytes(NULL, 0);

	/* No two keys are equal, so none need be compared. */
	for (uint32_t position = 0; position < t->n; position++) {
		uint32_t i = table_home(t, table_at(t, position), t->key_size);

		while (slots[i])
			i = (i + 1) & (n_slots - 1);
		slots[i] = position + 1;
	}

	return 0;
}

void *table_find(const Table *t, const void *key)
{
	return table_find_sized(t, key, t->key_size, t->item_size);
}

int table_insert(Table *t, uint32_t *slot, const void *key)
{
	uint8_t *item;

	if (!slot || t->n >= t->n_slots / 4 * 3) {
		if (grow_slots(t) < 0)
			return -ENOMEM;
		slot = slot_of(t, key);
	}

	item = buffer_extend(&t->items, t->item_size);
	if (!item)
		return -ENOMEM;

	memcpy(item, key, t->key_size);
	if (t->item_size > t->key_size)
		memset(item + t->key_size, 0, t->item_size - t->key_size);
	*slot = ++t->n;

	return (int)t->n - 1;
}

int table_add(Table *t, const void *key)
{
	return table_add_sized(t, key, t->key_size, t->item_size);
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
		uint32_t home = table_home(t, table_at(t, t->slots[i] - 1), t->key_size);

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
