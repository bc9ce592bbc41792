/* SPDX-License-Identifier: GPL-2.0 */
#include "history/schema.h"

#include <inttypes.h>

#define ID_LENGTH 32

/* The way to a value, which is spelt out only if the value is wrong. */
typedef struct Place {
	const struct Place *parent;
	const char *key; /* NULL in a list */
	size_t index;
} Place;

static size_t spell(const Place *place, char *out, size_t size)
{
	size_t n = place->parent ? spell(place->parent, out, size) : 0;

	if (place->key)
		snprintf(out + n, size - n, "%s%.48s", n > 0 ? "." : "", place->key);
	else
		snprintf(out + n, size - n, "[%zu]", place->index);

	return strlen(out);
}

static int refuse(const Place *place, const char *complaint, Why *why)
{
	char path[160];

	spell(place, path, sizeof(path));
	return why_set(why, -EBADMSG, "%s %s", path, complaint);
}

static int expect(bool holds, const Place *place, const char *complaint, Why *why)
{
	return holds ? 0 : refuse(place, complaint, why);
}

static bool is_id(const char *s)
{
	return strspn(s, "0123456789abcdef") == ID_LENGTH && !s[ID_LENGTH];
}

static bool is_choice(const char *s, const char *const *choices)
{
	for (; *choices; choices++)
		if (streq(s, *choices))
			return true;

	return false;
}

static int check(json_object *value, const Shape *shape, const Place *place, Why *why);

static int check_length(size_t length, const Shape *shape, const Place *place, Why *why)
{
	char complaint[64];

	if (shape->max == 0 || length <= (size_t)shape->max)
		return 0;

	snprintf(complaint, sizeof(complaint), "has more than %" PRId64 " items", shape->max);
	return refuse(place, complaint, why);
}

static int check_list(json_object *list, const Shape *shape, const Place *place, Why *why)
{
	size_t n = json_length(list);
	int r = check_length(n, shape, place, why);

	for (size_t i = 0; i < n && r == 0; i++)
		r = check(json_at(list, i), shape->item, &(Place){ place, NULL, i }, why);

	return r;
}

static int check_tuple(json_object *list, const Member *members, const Place *place, Why *why)
{
	int r = 0;

	for (size_t i = 0; members[i].key && r == 0; i++)
		r = check(json_at(list, i), members[i].shape, &(Place){ place, members[i].key, 0 },
			  why);

	return r;
}

static int check_map(json_object *map, const Shape *shape, const Place *place, Why *why)
{
	int r = check_length(json_object_object_length(map), shape, place, why);

	json_object_object_foreach(map, key, value)
		r = r ?: check(value, shape->item, &(Place){ place, key, 0 }, why);

	return r;
}

static int check_members(json_object *object, const Member *members, const Place *place, Why *why)
{
	int r = 0;

	for (const Member *m = members; m->key && r == 0; m++) {
		json_object *value = json_get(object, m->key);

		if (!value && m->presence == FILLED)
			value = json_set(object, m->key,
					 m->shape->kind == SHAPE_LIST ? json_object_new_array() :
									json_object_new_object());
		if (value || m->presence != OPTIONAL)
			r = check(value, m->shape, &(Place){ place, m->key, 0 }, why);
	}

	return r;
}

static int check(json_object *value, const Shape *shape, const Place *place, Why *why)
{
	json_type type = json_object_get_type(value);

	if (!value)
		return refuse(place, "is missing", why);

	switch (shape->kind) {
	case SHAPE_STRING:
		if (type != json_type_string)
			return refuse(place, "is not a string", why);
		return expect(!shape->choices ||
				      is_choice(json_object_get_string(value), shape->choices),
			      place, "has an unknown value", why);
	case SHAPE_ID:
		return expect(type == json_type_string && is_id(json_object_get_string(value)),
			      place, "is not 32 hex digits in lower case", why);
	case SHAPE_INTEGER:
		if (type != json_type_int)
			return refuse(place, "is not an integer", why);
		return expect(json_object_get_int64(value) >= shape->min &&
				      json_object_get_int64(value) <= shape->max,
			      place, "is out of range", why);
	case SHAPE_BOOLEAN:
		return expect(type == json_type_boolean, place, "is not true or false", why);
	case SHAPE_SCALAR:
		return expect(type == json_type_string || type == json_type_int, place,
			      "is not a string or an integer", why);
	case SHAPE_LIST:
	case SHAPE_TUPLE:
		if (type != json_type_array)
			return refuse(place, "is not a list", why);
		return shape->kind == SHAPE_LIST ? check_list(value, shape, place, why) :
						   check_tuple(value, shape->members, place, why);
	default:
		if (type != json_type_object)
			return refuse(place, "is not an object", why);
		return shape->kind == SHAPE_MAP ? check_map(value, shape, place, why) :
						  check_members(value, shape->members, place, why);
	}
}

int schema_check(json_object *object, const Member *members, Why *why)
{
	return check_members(object, members, NULL, why);
}
