/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/json.h"

static int read_basic(sd_bus_message *message, char type, json_object **out)
{
	union {
		const char *s;
		uint32_t u;
		uint64_t t;
		int64_t x;
		int b;
	} value;
	int r;

	if (!strchr("sutxb", type)) {
		/* A newer daemon's; leave it out. */
		*out = NULL;
		return sd_bus_message_skip(message, (char[]){ type, '\0' });
	}

	r = sd_bus_message_read_basic(message, type, &value);
	if (r < 0)
		return r;

	if (type == 's')
		*out = json_object_new_string(value.s);
	else if (type == 'b')
		*out = json_object_new_boolean(value.b);
	else if (type == 'x')
		*out = json_object_new_int64(value.x);
	else
		*out = json_object_new_uint64(type == 'u' ? value.u : value.t);

	return *out ? 0 : -ENOMEM;
}

/* Into an object if they are dictionary entries, and into an array otherwise. */
static int read_items(sd_bus_message *message, json_object *container)
{
	int r;

	while ((r = sd_bus_message_at_end(message, false)) == 0) {
		CLEANUP(json_object_putp) json_object *item = NULL;

		r = json_from_message(message, &item);
		if (r < 0)
			return r;

		if (json_object_is_type(container, json_type_object))
			json_share(container, json_object_get_string(json_at(item, 0)),
				   json_at(item, 1));
		else if (json_object_array_add(container, TAKE_PTR(item)) < 0)
			return -ENOMEM;
	}

	return r;
}

int json_from_message(sd_bus_message *message, json_object **out)
{
	const char *contents;
	char type;
	int r = sd_bus_message_peek_type(message, &type, &contents);

	if (r <= 0)
		return r ?: -EBADMSG;
	if (!contents)
		return read_basic(message, type, out);

	r = sd_bus_message_enter_container(message, type, contents);
	if (r < 0)
		return r;

	if (type == SD_BUS_TYPE_VARIANT) {
		r = json_from_message(message, out);
	} else {
		bool is_dictionary = type == SD_BUS_TYPE_ARRAY && contents[0] == '{';

		*out = is_dictionary ? json_object_new_object() : json_object_new_array();
		r = *out ? read_items(message, *out) : -ENOMEM;
	}

	return r < 0 ? r : sd_bus_message_exit_container(message);
}

json_object *json_name_columns(json_object *rows, const char *const *keys)
{
	json_object *objects = json_object_new_array();

	for (size_t i = 0; i < json_length(rows); i++) {
		json_object *object = json_object_new_object();

		for (size_t k = 0; keys[k]; k++)
			json_share(object, keys[k], json_at(json_at(rows, i), k));
		json_object_array_add(objects, object);
	}

	return objects;
}

void json_print(json_object *value)
{
	puts(json_object_to_json_string_ext(
		value,
		JSON_C_TO_STRING_NOSLASHESCAPE |
			(isatty(STDOUT_FILENO) ? JSON_C_TO_STRING_PRETTY | JSON_C_TO_STRING_SPACED :
						 0)));
}

int json_print_new(json_object *value)
{
	json_print(value);
	json_object_put(value);
	return 0;
}
