/* SPDX-License-Identifier: GPL-2.0 */
#include "json-mutator.h"

#include "base/json.h"

#define MAX_STRING 512

typedef struct Place {
	json_object *parent, *value;
	const char *key; /* NULL in a list */
	size_t index;
} Place;

typedef struct Choice {
	Place place;
	size_t n_seen;
} Choice;

static unsigned int chance;

static size_t below(size_t n)
{
	return rand_r(&chance) % n;
}

static void consider(Choice *c, Place place)
{
	if (place.parent && below(++c->n_seen) == 0)
		c->place = place;

	if (json_object_is_type(place.value, json_type_array)) {
		for (size_t i = 0; i < json_length(place.value); i++)
			consider(c, (Place){ place.value, json_at(place.value, i), NULL, i });
	} else if (json_object_is_type(place.value, json_type_object)) {
		json_object_object_foreach(place.value, key, value)
			consider(c, (Place){ place.value, value, key, 0 });
	}
}

static Place choose(json_object *root)
{
	Choice c = {};

	consider(&c, (Place){ .value = root });
	return c.place;
}

static json_object *copy_of(json_object *value)
{
	json_object *copy = NULL;

	return value && json_object_deep_copy(value, &copy, NULL) == 0 ? copy : NULL;
}

static json_object *new_number(int64_t old)
{
	static const int64_t edges[] = { 0,
					 1,
					 -1,
					 2,
					 8191,
					 65535,
					 INT32_MAX,
					 INT64_C(1) << 60,
					 -(INT64_C(1) << 60),
					 INT64_MAX / 2,
					 INT64_MAX - 1 };

	switch (below(4)) {
	case 0:
		return json_object_new_int64((int64_t)((uint64_t)old + below(5) - 2));
	case 1:
		return json_object_new_int64((int64_t)((uint64_t)old << below(32)));
	default:
		return json_object_new_int64(edges[below(ELEMENTSOF(edges))]);
	}
}

static char *new_text(char out[MAX_STRING], const char *old)
{
	static const char *const words[] = {
		"",	   "kernel",	"initrd",   "userspace", "deadline", "early",
		"off_cpu", "cpu_clock", "module",   "unlisted",	 "partial",  "ns",
		"hits",	   "stock",	"[folded]", "later",
	};
	static const char *const pieces[] = { "€", "\xff", "\033[", "\n", ";", "<&", "\u202e" };
	const char *piece = pieces[below(ELEMENTSOF(pieces))];
	size_t n;

	snprintf(out, MAX_STRING / 2, "%s", below(2) ? old : words[below(ELEMENTSOF(words))]);
	n = strlen(out);

	switch (below(3)) {
	case 0:
		out[n > 0 ? LLVMFuzzerMutate((uint8_t *)out, n, MAX_STRING - 1) : 0] = '\0';
		break;
	case 1:
		/* Long enough to be cut somewhere. */
		for (size_t left = below(2) ? 1 : 80; left > 0; left--)
			n = stpcpy(out + n, piece) - out;
		break;
	default:
		break;
	}

	return out;
}

static json_object *new_value(json_object *root, json_object *old)
{
	static const char *const others[] = { "null", "[]", "{}", "true", "false", "0.5", "1e18" };
	char text[MAX_STRING];

	if (json_object_is_type(old, json_type_int) && below(8) > 0)
		return new_number(json_object_get_int64(old));
	if (json_object_is_type(old, json_type_string) && below(8) > 0)
		return json_object_new_string(new_text(text, json_object_get_string(old)));

	return below(3) > 0 ? json_tokener_parse(others[below(ELEMENTSOF(others))]) :
			      copy_of(choose(root).value);
}

static void change(json_object *root, Place at)
{
	char key[MAX_STRING];

	switch (below(8)) {
	case 0:
		if (at.key)
			json_object_object_del(at.parent, at.key);
		else
			json_object_array_del_idx(at.parent, at.index, 1);
		break;
	case 1:
	case 2:
		if (at.key)
			json_set(at.parent, new_text(key, at.key),
				 below(2) ? copy_of(at.value) : new_value(root, at.value));
		else
			for (size_t n = below(4) ? 1 : 8; n > 0; n--)
				json_append(at.parent, copy_of(at.value));
		break;
	default:
		if (at.key)
			json_set(at.parent, at.key, new_value(root, at.value));
		else
			json_object_array_put_idx(at.parent, at.index, new_value(root, at.value));
	}
}

size_t json_mutate(uint8_t *data, size_t size, size_t max_size, unsigned int seed)
{
	CLEANUP(freep) char *old = strndup((const char *)data, size);
	CLEANUP(json_object_putp) json_object *root = old ? json_tokener_parse(old) : NULL;
	const char *text;
	Place place;

	chance = seed;
	place = choose(root);
	if (!place.parent)
		return 0;

	change(root, place);
	text = json_object_to_json_string_length(root, JSON_C_TO_STRING_PLAIN, &size);
	if (!text || size > max_size)
		return 0;

	memcpy(data, text, size);
	return size;
}
