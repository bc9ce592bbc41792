/* SPDX-License-Identifier: GPL-2.0 */
#include "history/stacks.h"

#include "history/columns.h"

enum {
	STACKS_SIZES,
	STACKS_NAMES,
	STACKS_FILES,
	STACKS_CALLERS,
	STACKS_FUNCTIONS,
};

#define MISSING UINT32_MAX

/* In a frame that no block has given, all four are MISSING. */
typedef struct Known {
	uint32_t stack; /* MISSING until it is asked for */
	uint32_t caller, object, depth;
} Known;

static uint32_t n_objects(const Stacks *s)
{
	return s->objects.size / sizeof(uint32_t);
}

static uint32_t n_frames(const Stacks *s)
{
	return s->frames.size / sizeof(Known);
}

int stacks_init(Stacks *s)
{
	*s = (Stacks){};
	for (uint32_t id = 0; id < N_FIXED_OBJECTS; id++)
		buffer_put(&s->objects, &id, sizeof(id));
	buffer_put(&s->frames, &(Known){ .stack = STACK_ROOT }, sizeof(Known));

	return s->objects.error ?: s->frames.error ?: profile_new(&s->profile);
}

void stacks_clear(Stacks *s)
{
	s->profile = profile_free(s->profile);
	buffer_clear(&s->objects);
	buffer_clear(&s->frames);
}

static Known *known_at(const Stacks *s, uint32_t number)
{
	return number < n_frames(s) ? (Known *)s->frames.data + number : NULL;
}

int stacks_find_leaf(Stacks *s, uint32_t number)
{
	const Known *frame = known_at(s, number);

	return frame && frame->object != MISSING ?
		       (int)frame->object :
		       profile_add_object(s->profile, OBJECT_NAMED, DAMAGED_FRAME_NAME, "", 0);
}

int stacks_find(Stacks *s, uint32_t number)
{
	Known *frame = known_at(s, number);
	int caller, id;

	if (frame && frame->stack != MISSING)
		return (int)frame->stack;

	caller = frame && frame->caller != MISSING ? stacks_find(s, frame->caller) : STACK_ROOT;
	id = caller < 0 ? caller : stacks_find_leaf(s, number);
	id = id < 0 ? id : profile_add_frame(s->profile, caller, id, 0);
	if (frame && id >= 0)
		frame->stack = id;
	return id;
}

bool stacks_are_whole(Stacks *s)
{
	for (uint32_t i = 0; i < n_objects(s); i++)
		if (((const uint32_t *)s->objects.data)[i] != i)
			return false;
	for (uint32_t i = 0; i < n_frames(s); i++)
		if (known_at(s, i)->caller == MISSING || stacks_find(s, i) != (int)i)
			return false;

	return n_objects(s) == s->profile->objects.n && n_frames(s) == s->profile->stacks.n;
}

/* Reads where a list goes on, and how many it gains. What lies between is missing. */
static int go_on(Reader *sizes, Buffer *list, size_t item_size)
{
	size_t first = column_get(sizes, STACKS_MAX_FRAMES);
	size_t n = column_get(sizes, STACKS_MAX_FRAMES - first), gap;
	void *room;

	if (sizes->error || first * item_size < list->size)
		return -EBADMSG;

	gap = first * item_size - list->size;
	room = buffer_extend(list, gap);
	if (!room)
		return -ENOMEM;

	memset(room, 0xff, gap);
	return (int)n;
}

static int get_object(Stacks *s, ColumnReaders *in)
{
	bool kernel = column_get(&in->at[STACKS_SIZES], 1);
	const char *name = column_get_text(&in->at[STACKS_NAMES]);
	const char *file = column_get_text(&in->at[STACKS_FILES]);
	int id;

	if (column_readers_error(in) < 0 ||
	    s->profile->strings.bytes.size > 2 * STACKS_MAX_NAME_BYTES)
		return -EBADMSG;

	id = profile_add_object(s->profile, kernel ? OBJECT_KSYMBOL : OBJECT_NAMED, name, file, 0);
	if (id >= 0)
		buffer_put(&s->objects, &id, sizeof(id));
	return id < 0 ? id : s->objects.error;
}

/* `next` is the first function that no frame has had yet. */
static int get_frame(Stacks *s, ColumnReaders *in, uint32_t *next)
{
	Reader *callers = &in->at[STACKS_CALLERS], *functions = &in->at[STACKS_FUNCTIONS];
	uint32_t caller = n_frames(s) - 1 - column_get_position(callers, n_frames(s));
	uint32_t number = column_get(functions, n_objects(s));
	/* That of a missing frame overflows to 0. */
	uint32_t depth = ((const Known *)s->frames.data)[caller].depth + 1;
	Known *frame;

	number = number > 0 ? number - 1 : (*next)++;
	if (callers->error || functions->error || number >= n_objects(s) ||
	    depth > STACKS_MAX_DEPTH)
		return -EBADMSG;

	frame = buffer_extend(&s->frames, sizeof(*frame));
	if (frame)
		*frame = (Known){ MISSING, caller, ((const uint32_t *)s->objects.data)[number],
				  depth };
	return s->frames.error;
}

int stacks_unpack(Stacks *s, Reader part)
{
	CLEANUP(column_readers_clear) ColumnReaders in = {};
	uint32_t next;
	int r, n;

	if (part.left == 0)
		return 0;

	r = columns_unpack(part, &in);
	n = r ?: go_on(&in.at[STACKS_SIZES], &s->objects, sizeof(uint32_t));
	next = n_objects(s);
	for (r = MIN(n, 0); n > 0 && r == 0; n--)
		r = get_object(s, &in);

	n = r ?: go_on(&in.at[STACKS_SIZES], &s->frames, sizeof(Known));
	for (r = MIN(n, 0); n > 0 && r == 0; n--)
		r = get_frame(s, &in, &next);

	return r;
}

int stacks_pack(const Profile *p, StacksMark since, Buffer *out)
{
	CLEANUP(columns_clear) Columns c = {};
	uint32_t next = since.n_objects;

	out->size = 0;
	if (p->objects.n == since.n_objects && p->stacks.n == since.n_frames)
		return 0;
	if (MAX(p->stacks.n, p->objects.n) > STACKS_MAX_FRAMES)
		return -E2BIG;

	column_put(&c.at[STACKS_SIZES], since.n_objects);
	column_put(&c.at[STACKS_SIZES], p->objects.n - since.n_objects);
	for (uint32_t id = since.n_objects; id < p->objects.n; id++) {
		const struct ObjectKey *key = &profile_object(p, id)->key;

		column_put(&c.at[STACKS_SIZES], key->kind == OBJECT_KSYMBOL);
		column_put_text(&c.at[STACKS_NAMES], profile_string(p, key->name));
		column_put_text(&c.at[STACKS_FILES], profile_string(p, key->identity));
	}

	column_put(&c.at[STACKS_SIZES], since.n_frames);
	column_put(&c.at[STACKS_SIZES], p->stacks.n - since.n_frames);
	for (uint32_t id = since.n_frames; id < p->stacks.n; id++) {
		Frame frame = profile_frame(p, id);

		column_put(&c.at[STACKS_CALLERS], id - 1 - frame.caller);
		column_put(&c.at[STACKS_FUNCTIONS], frame.object == next ? 0 : frame.object + 1);
		next += frame.object == next;
	}

	return columns_pack(&c, out);
}

void stacks_undo(Profile *p, StacksMark since)
{
	profile_drop_entries(p);
	while (p->stacks.n > since.n_frames) {
		PackedFrame last = *(const PackedFrame *)table_at(&p->stacks, p->stacks.n - 1);

		table_remove(&p->stacks, &last.key);
	}
	while (p->objects.n > since.n_objects) {
		Object last = *profile_object(p, p->objects.n - 1);

		table_remove(&p->objects, &last.key);
	}
	pool_truncate(&p->strings, since.n_strings);
}
