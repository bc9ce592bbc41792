/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <stdarg.h>

#include "base/macro.h"

/*
 * A growing array of bytes, and a cursor that reads one. Both remember their first failure and do
 * nothing from then on, so a run of calls needs one check, at its end. Numbers are in host order.
 */

/* Where a Buffer's bytes go as they are made, so that they are never all in memory. */
typedef struct Sink {
	int (*write)(void *userdata, const void *data, size_t size);
	void *userdata;
} Sink;

typedef struct Buffer {
	uint8_t *data;
	size_t size, capacity;
	const Sink *sink; /* may be NULL; see buffer_spill() */
	int error;
} Buffer;

void buffer_clear(Buffer *b);
/* Gives back the memory beyond its size. */
void buffer_shrink(Buffer *b);
/* For buffer_extend(). */
bool buffer_grow(Buffer *b, size_t n);

/* Make room for `n` more bytes at the end and return them, uninitialized; NULL on failure. */
static inline void *buffer_extend(Buffer *b, size_t n)
{
	if ((b->error || n >= b->capacity - b->size) && !buffer_grow(b, n))
		return NULL;

	b->size += n;
	return b->data + b->size - n;
}

void buffer_put(Buffer *b, const void *data, size_t n);
void buffer_put_u64(Buffer *b, uint64_t value);
/* With its length in front, for reader_blob(). */
void buffer_put_blob(Buffer *b, const void *data, size_t n);
void buffer_put_string(Buffer *b, const char *s);
/* Append text. A NUL follows it, outside `size`. */
void buffer_printf(Buffer *b, const char *format, ...) PRINTF(2, 3);
void buffer_vprintf(Buffer *b, const char *format, va_list args) PRINTF(2, 0);

/* These empty it into its sink, if it has one: once that is worth a call, and at the end. */
void buffer_spill(Buffer *b);
int buffer_flush(Buffer *b);

typedef struct Reader {
	const uint8_t *data;
	size_t left;
	int error; /* -EBADMSG once it has run past the end */
	bool is_mapped; /* the data is a read-only mapping of a file */
} Reader;

static inline Reader reader_of(const void *data, size_t size)
{
	return (Reader){ .data = data, .left = size };
}

/* The next `n` bytes in place, with no promise of alignment; NULL on failure. */
static inline const void *reader_take(Reader *r, size_t n)
{
	const uint8_t *data = r->data;

	if (r->error || n > r->left) {
		r->error = -EBADMSG;
		return NULL;
	}

	r->data += n;
	r->left -= n;
	return data;
}

/* On failure these give zeros, an empty blob and an empty string. */
static inline void reader_get(Reader *r, void *out, size_t n)
{
	const void *data = reader_take(r, n);

	if (data)
		memcpy(out, data, n);
	else
		memset(out, 0, n);
}

static inline uint32_t reader_u32(Reader *r)
{
	uint32_t value;

	reader_get(r, &value, sizeof(value));
	return value;
}

static inline uint64_t reader_u64(Reader *r)
{
	uint64_t value;

	reader_get(r, &value, sizeof(value));
	return value;
}

Reader reader_blob(Reader *r);
const char *reader_string(Reader *r);

/* What has been read since `from` is done with. If it is mapped, its pages are unmapped. */
void reader_release(const Reader *r, const void *from);
