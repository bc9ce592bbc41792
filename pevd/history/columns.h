/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/*
 * A part of a block is a few columns of numbers or texts, in one zstd frame. Values of one kind lie
 * together, since they then pack far better.
 */

#define N_COLUMNS 8
#define COLUMNS_MAX_SIZE (2 << 20)
/* Room for a path that is escaped throughout. */
#define COLUMN_MAX_TEXT 16384

typedef struct Columns {
	Buffer at[N_COLUMNS];
} Columns;

void columns_clear(Columns *c);

void column_put(Buffer *column, uint64_t number);
void column_put_signed(Buffer *column, int64_t number);
/* It is escaped if it is not text, and cut if it is too long. */
void column_put_text(Buffer *column, const char *text);

/* Replaces `out`. Returns -E2BIG past the limit. */
int columns_pack(const Columns *c, Buffer *out);

typedef struct ColumnReaders {
	Reader at[N_COLUMNS];
	void *bytes;
} ColumnReaders;

/* Returns -EBADMSG or -ENOMEM. Clear the result even then. */
int columns_unpack(Reader packed, ColumnReaders *out);
void column_readers_clear(ColumnReaders *c);
/* -EBADMSG if any has failed. */
int column_readers_error(const ColumnReaders *c);

/* These fail the reader, and give 0 or "", for a value that is cut short, above `most`, or not text. */
uint64_t column_get_long(Reader *column, uint64_t most);
const char *column_get_text(Reader *column);

static inline uint64_t column_get(Reader *column, uint64_t most)
{
	if (column->left == 0 || column->data[0] > MIN(most, 0x7fU))
		return column_get_long(column, most);

	column->left--;
	return *column->data++;
}

static inline int64_t column_get_signed(Reader *column)
{
	uint64_t number = column_get(column, UINT64_MAX);

	return (int64_t)(number >> 1 ^ -(number & 1));
}

/* A position in a list of `n`. After a failure it is not valid. */
static inline uint32_t column_get_position(Reader *column, size_t n)
{
	if (n == 0)
		column->error = -EBADMSG;
	return n == 0 ? 0 : column_get(column, n - 1);
}
