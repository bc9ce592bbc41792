/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/*
 * The one description of a record's values: what each is called, where the model has it, and what it
 * may be. The readers and the writers of both forms, tables and JSON, go by it and name no key.
 */

#define RECORD_FORMAT "pevd-boot"

/* Limits for a reader. The first is for a part's tables, and for the JSON of a whole record. */
#define RECORD_MAX_TEXT (64 << 20)
#define RECORD_MAX_STRING (256 << 10)
#define RECORD_MAX_MEMORY (128 << 20)

typedef enum ColumnType {
	COLUMN_NUMBER, /* an int64_t, or an int32_t that is required */
	COLUMN_BOOL,
	COLUMN_CHOICE, /* an enum. If it is optional, 0 is unknown */
	COLUMN_TEXT,
	COLUMN_ID, /* 32 hex digits in lower case */
	COLUMN_SCALAR,
	COLUMN_ROW, /* a struct. If it is optional, it begins with a bool that says it is there */
	COLUMN_LIST, /* a LIST() of rows, which is unknown while `items` is NULL */
} ColumnType;

typedef enum Presence {
	REQUIRED,
	OPTIONAL,
	ALWAYS, /* optional too, but JSON then has null, false or an empty value */
} Presence;

typedef struct Column {
	const char *key;
	ColumnType type;
	Presence presence;
	size_t offset, size;
	int64_t min, max; /* of a number or a choice; `max` also of a list's length */
	const char *const *choices;
	const struct Layout *layout; /* of a row, or of a list's rows */
	BootPart part; /* of the boot's own columns */
} Column;

/* How a row is spelt in JSON. */
typedef enum Form {
	FORM_OBJECT,
	FORM_TUPLE,
	FORM_VALUE, /* as its last column alone */
} Form;

typedef struct Layout {
	Form form;
	bool is_keyed; /* a list of it is an object, whose keys are the first column */
	size_t size;
	const Column *columns; /* ending in a zeroed one */
} Layout;

extern const Layout boot_layout;

/* Any LIST(). */
typedef struct __attribute__((may_alias)) Rows {
	char *items;
	size_t n;
} Rows;

/* Makes all of its values unknown. */
void row_init(const Layout *layout, void *row);
/* Returns the new row, or NULL if out of memory. */
void *rows_add(Arena *arena, Rows *rows, const Layout *layout);

/* These take the address of the column's value. */
bool column_is_known(const Column *column, const void *value);

static inline int64_t column_number(const Column *column, const void *value)
{
	return column->size == sizeof(int64_t) ? *(const int64_t *)value : *(const int32_t *)value;
}

static inline void column_set_number(const Column *column, void *value, int64_t number)
{
	if (column->size == sizeof(int64_t))
		*(int64_t *)value = number;
	else
		*(int32_t *)value = (int32_t)number;
}

bool is_id(const char *text);
/* Whether it is a number as a Scalar has it. */
bool is_decimal(const char *text);
