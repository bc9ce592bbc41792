/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <json-c/json.h>

#include "base/macro.h"

/* Shorthands for json-c. They are inline, so that a program which has no JSON need not link it. */

DEFINE_CLEANUP(json_object *, json_object_put)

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

static inline int64_t json_signed(json_object *object, const char *key)
{
	return json_object_get_int64(json_get(object, key));
}

/* These take the value over. */
static inline json_object *json_set(json_object *object, const char *key, json_object *value)
{
	json_object_object_add(object, key, value);
	return value;
}

static inline json_object *json_append(json_object *array, json_object *value)
{
	json_object_array_add(array, value);
	return value;
}

static inline void json_set_number(json_object *object, const char *key, uint64_t value)
{
	json_set(object, key, json_object_new_uint64(value));
}

static inline void json_set_signed(json_object *object, const char *key, int64_t value)
{
	json_set(object, key, json_object_new_int64(value));
}

/* It must be text; see base/text.h. */
static inline void json_set_string(json_object *object, const char *key, const char *value)
{
	json_set(object, key, json_object_new_string(value));
}

/* Add a value that stays where it is too. Nothing is added for NULL. */
static inline void json_share(json_object *object, const char *key, json_object *value)
{
	if (value)
		json_set(object, key, json_object_get(value));
}
