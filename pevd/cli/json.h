/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <json-c/json.h>
#include <systemd/sd-bus.h>

#include "base/macro.h"

/* Replies are turned into JSON first, and both kinds of output are made from that. */

DEFINE_CLEANUP(json_object *, json_object_put)

/* The message's next value. A dictionary becomes an object, and a struct an array. */
int json_from_message(sd_bus_message *message, json_object **out);

/* Of an object, an array or NULL; what is not there is NULL, or 0. */
static inline json_object *json_get(json_object *object, const char *key)
{
	return json_object_object_get(object, key);
}

static inline json_object *json_at(json_object *array, size_t i)
{
	return array ? json_object_array_get_idx(array, i) : NULL;
}

static inline size_t json_length(json_object *array)
{
	return array ? json_object_array_length(array) : 0;
}

static inline uint64_t json_number(json_object *object, const char *key)
{
	return json_object_get_uint64(json_get(object, key));
}

/* Also spells a number. It is "" if there is nothing. */
static inline const char *json_string(json_object *object, const char *key)
{
	return json_object_get_string(json_get(object, key)) ?: "";
}

/* Add a value that stays where it is too. Nothing is added for NULL. */
void json_share(json_object *object, const char *key, json_object *value);
/* An array of arrays as an array of objects, whose `keys` end in NULL. */
json_object *json_name_columns(json_object *rows, const char *const *keys);

void json_print(json_object *value);
/* Prints { key: value }. */
void json_print_as(const char *key, json_object *value);
