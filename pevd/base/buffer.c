/* SPDX-License-Identifier: GPL-2.0 */
#include "base/buffer.h"

#include <sys/mman.h>

#define SPILL_SIZE (32 << 10)

void buffer_clear(Buffer *b)
{
	free(b->data);
	*b = (Buffer){};
}

void buffer_shrink(Buffer *b)
{
	uint8_t *data = b->size > 0 ? realloc(b->data, b->size) : NULL;

	if (data) {
		b->data = data;
		b->capacity = b->size;
	}
}

bool buffer_grow(Buffer *b, size_t n)
{
	size_t capacity = MAX(b->size + n, b->capacity + b->capacity / 2 + 64);
	uint8_t *data;

	if (b->error || (b->data && n <= b->capacity - b->size))
		return !b->error;

	data = n < SIZE_MAX / 4 ? realloc(b->data, capacity) : NULL;
	if (!data) {
		b->error = -ENOMEM;
		return false;
	}

	b->data = data;
	b->capacity = capacity;
	return true;
}

void buffer_put(Buffer *b, const void *data, size_t n)
{
	void *room = n > 0 ? buffer_extend(b, n) : NULL;

	if (room)
		memcpy(room, data, n);
}

void buffer_put_u64(Buffer *b, uint64_t value)
{
	buffer_put(b, &value, sizeof(value));
}

void buffer_put_blob(Buffer *b, const void *data, size_t n)
{
	buffer_put_u64(b, n);
	if (b->sink && n >= SPILL_SIZE)
		b->error = buffer_flush(b) ?: b->sink->write(b->sink->userdata, data, n);
	else
		buffer_put(b, data, n);
	buffer_spill(b);
}

void buffer_put_string(Buffer *b, const char *s)
{
	buffer_put_blob(b, s, strlen(s) + 1);
}

void buffer_printf(Buffer *b, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buffer_vprintf(b, format, args);
	va_end(args);
}

void buffer_vprintf(Buffer *b, const char *format, va_list args)
{
	CLEANUP(freep) char *text = NULL;
	int n = vasprintf(&text, format, args);

	if (n < 0) {
		text = NULL;
		b->error = -ENOMEM;
		return;
	}

	buffer_put(b, text, (size_t)n + 1);
	if (!b->error)
		b->size--;
}

void buffer_spill(Buffer *b)
{
	if (b->size >= SPILL_SIZE)
		(void)buffer_flush(b);
}

int buffer_flush(Buffer *b)
{
	if (b->sink && !b->error) {
		b->error = b->sink->write(b->sink->userdata, b->data, b->size);
		b->size = 0;
	}

	return b->error;
}

Reader reader_blob(Reader *r)
{
	uint64_t n = reader_u64(r);
	const void *data = reader_take(r, MIN(n, SIZE_MAX));

	return data ? (Reader){ .data = data, .left = n, .is_mapped = r->is_mapped } :
		      (Reader){ .error = r->error };
}

const char *reader_string(Reader *r)
{
	Reader blob = reader_blob(r);

	if (blob.left == 0 || blob.data[blob.left - 1] != '\0') {
		r->error = -EBADMSG;
		return "";
	}

	return (const char *)blob.data;
}

void reader_release(const Reader *r, const void *from)
{
	size_t page = getpagesize();
	const uint8_t *first = (const uint8_t *)from - (uintptr_t)from % page;

	if (r->is_mapped)
		(void)madvise((void *)first, (r->data - first) / page * page, MADV_DONTNEED);
}
