/* SPDX-License-Identifier: GPL-2.0 */
#include "history/named.h"

int named_add_frame(Profile *p, uint32_t caller, const char *name, const char *file, bool kernel)
{
	int object = streq(name, profile_string(p, STRING_FOLDED)) ?
			     OBJECT_FOLDED :
			     profile_add_object(p, kernel ? OBJECT_KSYMBOL : OBJECT_NAMED, name,
						file, 0);

	return object < 0 ? object : profile_add_frame(p, caller, object, 0);
}

void named_copier_clear(NamedCopier *c)
{
	buffer_clear(&c->stacks);
	buffer_clear(&c->objects);
	buffer_clear(&c->strings);
	buffer_clear(&c->path);
}

/* Returns the map's items, of which there are at least `n`, or NULL. */
static inline int32_t *map_of(Buffer *map, uint32_t n)
{
	size_t more = n * sizeof(int32_t) - MIN(map->size, n * sizeof(int32_t));
	void *room = more > 0 ? buffer_extend(map, more) : NULL;

	if (room)
		memset(room, 0, more);
	return map->error ? NULL : (int32_t *)map->data;
}

static int copy_name(NamedCopier *c, Buffer *map, uint32_t id,
		     int (*copy)(Profile *, const Profile *, uint32_t))
{
	int32_t *copies = map_of(map, id + 1);

	if (copies && copies[id] <= 0)
		copies[id] = copy(c->to, c->from, id) + 1;
	return copies && copies[id] > 0 ? copies[id] - 1 : -ENOMEM;
}

int named_copy_string(NamedCopier *c, uint32_t string)
{
	return copy_name(c, &c->strings, string, profile_copy_string);
}

int named_copy_object(NamedCopier *c, uint32_t object)
{
	return copy_name(c, &c->objects, object, profile_copy_object);
}

static int copy_frame(NamedCopier *c, uint32_t caller, uint32_t object)
{
	int copy = named_copy_object(c, object);

	return copy < 0 ? copy : profile_add_frame(c->to, caller, copy, 0);
}

int named_copy_stack(NamedCopier *c, uint32_t stack)
{
	int32_t *copies = map_of(&c->stacks, stack + 1);

	if (!copies)
		return -ENOMEM;

	copies[STACK_ROOT] = STACK_ROOT + 1;
	c->path.size = 0;
	for (uint32_t id = stack; !copies[id]; id = profile_frame(c->from, id).caller)
		buffer_put(&c->path, &id, sizeof(id));
	if (c->path.error)
		return c->path.error;

	for (size_t n = c->path.size / sizeof(stack); n-- > 0;) {
		uint32_t id = ((const uint32_t *)c->path.data)[n];
		Frame frame = profile_frame(c->from, id);
		int copy = copy_frame(c, copies[frame.caller] - 1, frame.object);

		if (copy < 0)
			return copy;
		copies[id] = copy + 1;
	}

	return copies[stack] - 1;
}

int named_copy_leaf(NamedCopier *c, uint32_t stack)
{
	uint32_t object = profile_frame(c->from, stack).object;
	int folded = named_add_folded(c->to);

	return folded < 0 || object == OBJECT_FOLDED ? folded : copy_frame(c, folded, object);
}

static const struct ObjectKey *function_of(const NamedFrames *f, uint32_t stack)
{
	return &profile_object(f->profile, profile_frame(f->profile, stack).object)->key;
}

static int name_frame(void *userdata, uint32_t stack)
{
	NamedFrames *f = userdata;

	return pool_add(&f->names,
			profile_string(f->profile, function_of(f, stack)->name ?: STRING_UNKNOWN));
}

/* A function with no file, such as "[folded]", stands for itself. */
static int add_mapping(NamedFrames *f, const struct ObjectKey *function)
{
	const char *file = profile_string(f->profile, function->identity ?: function->name);
	int position = pool_add(&f->files, file);

	if (position == (int)f->mappings.n)
		list_add(&f->arena, &f->mappings, { file, NULL, UNKNOWN, UNKNOWN, UNKNOWN });
	return f->arena.error ?: position;
}

static int locate_frame(void *userdata, uint32_t stack)
{
	return add_mapping(userdata, function_of(userdata, stack));
}

void named_frames_init(NamedFrames *f, const Profile *p)
{
	*f = (NamedFrames){ { name_frame, locate_frame, f, &f->names, &f->mappings },
			    .profile = p };
	pool_init(&f->names);
	pool_init(&f->files);
}

void named_frames_clear(NamedFrames *f)
{
	pool_clear(&f->names);
	pool_clear(&f->files);
	arena_clear(&f->arena);
}
