/* SPDX-License-Identifier: GPL-2.0 */
#include "base/table.h"

#include <sys/auxv.h>

#define MAX_ITEMS (UINT32_C(1) << 28)
/* It doubles. From this start, the tables of a full profile only just fit; see model/fold.c. */
#define FIRST_SLOTS 14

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

/* No two keys are equal, so none need be compared. */
static ALWAYS_INLINE void fill_slots(Table *t, size_t key_size)
{
	const Table known = *t;

	for (uint32_t position = 0; position < known.n; position++) {
		uint32_t i = table_home(&known, table_at(&known, position), key_size);

		while (known.slots[i])
			i = table_next_slot(&known, i);
		known.slots[i] = position + 1;
	}
}

int table_reserve(Table *t, uint32_t n)
{
	uint32_t n_slots = MAX(t->n_slots, FIRST_SLOTS), *slots;

	if (n > MAX_ITEMS)
		return -ENOMEM;

	while (n > n_slots / 4 * 3)
		n_slots *= 2;
	if (t->slots && n_slots == t->n_slots)
		return 0;

	/* A large block is not resident until it is written, and by then the old one has gone. */
	slots = calloc(n_slots, sizeof(*slots));
	if (!slots)
		return -ENOMEM;

	free(t->slots);
	t->slots = slots;
	t->n_slots = n_slots;
	t->seed = hash_bytes(NULL, 0);

	/* The sizes of most keys get straight code. */
	if (t->key_size == 8)
		fill_slots(t, 8);
	else if (t->key_size == 12)
		fill_slots(t, 12);
	else if (t->key_size == 16)
		fill_slots(t, 16);
	else
		fill_slots(t, t->key_size);
	return 0;
}

void table_drop_index(Table *t)
{
	free(TAKE_PTR(t->slots));
	t->n_slots = 0;
}

void table_take_room(Table *t, Table *from)
{
	size_t size = t->items.size;

	buffer_clear(&t->items);
	t->items = from->items;
	t->items.size = size;
	from->items = (Buffer){};
	table_clear(from);
}

void *table_find(const Table *t, const void *key)
{
	return table_find_sized(t, key, t->key_size, t->item_size);
}

uint32_t *table_make_room(Table *t, const void *key)
{
	return table_reserve(t, t->n + 1) < 0 ? NULL : slot_of(t, key);
}

int table_add(Table *t, const void *key)
{
	return table_add_sized(t, key, t->key_size, t->item_size);
}

static uint32_t distance(const Table *t, uint32_t from, uint32_t to)
{
	return to >= from ? to - from : to + t->n_slots - from;
}

void table_remove(Table *t, const void *key)
{
	uint32_t position, hole;
	uint32_t *slot = t->n > 0 ? slot_of(t, key) : NULL;

	if (!slot || !*slot)
		return;

	/* Close the hole, so that no search stops at it too soon. */
	position = *slot - 1;
	hole = slot - t->slots;
	for (uint32_t i = table_next_slot(t, hole); t->slots[i]; i = table_next_slot(t, i)) {
		uint32_t home = table_home(t, table_at(t, t->slots[i] - 1), t->key_size);

		if (distance(t, home, i) >= distance(t, hole, i)) {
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

	if (items.left > 0 && table_reserve(t, MIN(items.left / t->item_size, MAX_ITEMS)) < 0)
		return -ENOMEM;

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
