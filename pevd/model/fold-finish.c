/* SPDX-License-Identifier: GPL-2.0 */
#include "model/fold-finish.h"

/*
 * Frames and entries keep their order, and some are left out or added up. So each is written no
 * further on than where it was read, and the two profiles can share their arrays.
 */
typedef struct Move {
	const Folder *folder;
	Profile old; /* borrowed; it still sees the arrays */
	Profile *to;

	uint32_t *objects, *strings; /* by the old ID: the new one + 1, or 0 */
	uint32_t *frames_before; /* by word of the folder's `frames`: how many are kept before it */
	uint32_t *leaves; /* their stacks */
	uint32_t folded; /* the stack "[folded]", or 0 */
} Move;

static void move_clear(Move *m)
{
	profile_free(m->to);
	free(m->objects);
	free(m->strings);
	free(m->frames_before);
	free(m->leaves);
}

static int move_name(Move *m, uint32_t *known, uint32_t id,
		     int (*copy)(Profile *, const Profile *, uint32_t))
{
	int moved = known[id] ? (int)known[id] - 1 : copy(m->to, &m->old, id);

	known[id] = MAX(moved, -1) + 1;
	return moved;
}

static int move_frame(Move *m, uint32_t caller, uint32_t object, uint64_t offset)
{
	int moved = move_name(m, m->objects, object, profile_copy_object);

	return moved < 0 ? moved : profile_add_frame(m->to, caller, moved, offset);
}

static uint32_t new_stack(const Move *m, uint32_t id)
{
	uint64_t earlier = m->folder->frames[id / 64] & ((UINT64_C(1) << id % 64) - 1);

	return m->frames_before[id / 64] + __builtin_popcountll(earlier);
}

static int add_folded_stack(Move *m)
{
	int id = m->folded ? (int)m->folded :
			     profile_add_frame(m->to, STACK_ROOT, OBJECT_FOLDED, 0);

	m->folded = MAX(id, 0);
	return id;
}

static int move_frames(Move *m)
{
	const Folder *f = m->folder;
	uint32_t n = 0;
	int r;

	for (uint32_t word = 0; word <= m->old.stacks.n / 64; word++) {
		m->frames_before[word] = n;
		n += __builtin_popcountll(f->frames[word]);
	}

	r = table_reserve(&m->to->stacks, n + f->leaves.n + 1);
	for (uint32_t id = STACK_ROOT + 1; id < m->old.stacks.n && r >= 0; id++) {
		Frame frame = profile_frame(&m->old, id);

		if (folder_keeps_frame(f, id))
			r = move_frame(m, new_stack(m, frame.caller), frame.object, frame.offset);
	}

	/* From here on the old frames may be gone. */
	for (uint32_t i = 0; i < f->leaves.n && r >= 0; i++) {
		const struct LeafKey *key = table_at(&f->leaves, i);

		r = add_folded_stack(m);
		if (r >= 0)
			r = move_frame(m, r, key->object,
				       (uint64_t)key->offset_high << 32 | key->offset_low);
		m->leaves[i] = r;
	}

	return MIN(r, 0);
}

static int move_entry(Move *m, uint32_t id, unsigned int loss)
{
	Entry entry = profile_entry(&m->old, id);
	struct EntryKey key = folder_thin(m->folder, entry.key, loss);
	int task = move_name(m, m->strings, key.task, profile_copy_string);
	int unit = move_name(m, m->strings, key.unit, profile_copy_string);
	int stack;

	if (loss_leaves_leaf(loss))
		stack = (int)m->leaves[key.stack];
	else if (loss & LOSE_CALLERS)
		stack = add_folded_stack(m);
	else
		stack = (int)new_stack(m, key.stack);
	if (task < 0 || unit < 0 || stack < 0)
		return -ENOMEM;

	key.task = task;
	key.unit = unit;
	key.stack = stack;
	return profile_add_entry(m->to, &key, entry.weight, entry.samples);
}

int folder_finish(Folder *f, Profile **out)
{
	Profile *from = f->from;
	CLEANUP(move_clear) Move m = { .folder = f, .old = *from };
	int r;

	m.objects = calloc(from->objects.n, sizeof(*m.objects));
	m.strings = calloc(pool_size(&from->strings), sizeof(*m.strings));
	m.frames_before = calloc(from->stacks.n / 64 + 1, sizeof(*m.frames_before));
	m.leaves = calloc(f->leaves.n + 1, sizeof(*m.leaves));
	if (!m.objects || !m.strings || !m.frames_before || !m.leaves || profile_new(&m.to) < 0)
		return -ENOMEM;

	/* Both begin with the root, and with its zone. */
	table_take_room(&m.to->stacks, &from->stacks);
	table_take_room(&m.to->entries, &from->entries);

	r = move_frames(&m);
	buffer_shrink(&m.to->stacks.items);
	for (uint32_t id = 0; id < m.old.entries.n && r >= 0; id++)
		if (f->fates[id])
			r = move_entry(&m, id, f->fates[id] & ~FATE_KEPT);
	if (r < 0)
		return r;

	buffer_shrink(&m.to->entries.items);
	*out = TAKE_PTR(m.to);
	return 0;
}
