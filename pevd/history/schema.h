/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/json.h"
#include "history/why.h"

/* Holds JSON to a table of rules. */

typedef enum ShapeKind {
	SHAPE_STRING,
	SHAPE_ID, /* 32 lower-case hex digits */
	SHAPE_INTEGER,
	SHAPE_BOOLEAN,
	SHAPE_SCALAR, /* a string or an integer */
	SHAPE_LIST,
	SHAPE_MAP, /* an object with any keys */
	SHAPE_OBJECT, /* one with known keys; others are ignored */
	SHAPE_TUPLE, /* a list with a member for each position; further items are ignored */
} ShapeKind;

typedef enum Presence {
	OPTIONAL, /* may be null or left out */
	REQUIRED,
	FILLED, /* a list or an object that is made empty if it is null or left out */
} Presence;

typedef struct Member {
	const char *key;
	const struct Shape *shape;
	Presence presence;
} Member;

typedef struct Shape {
	ShapeKind kind;
	int64_t min, max; /* of an integer; `max` also of the length of a list or a map, unless 0 */
	const char *const *choices; /* of a string, ending in NULL; NULL for any */
	const struct Shape *item; /* of a list or a map */
	const Member *members; /* ending in a zeroed one */
} Shape;

/* The reason names the place, as in "units[3].name is missing". */
int schema_check(json_object *object, const Member *members, Why *why);
