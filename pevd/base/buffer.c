/* SPDX-License-Identifier: GPL-2.0 */
#include "base/buffer.h"

void buffer_clear(Buffer *b)
{
	free(b->data);
	*b = (Buffer){};
}

void *buffer_extend(Buffer *b, size_t n)
{
	if (b->error)
		return NULL;

	if (!b->data || n > b->capacity - b->size) {
		size_t capacity = MAX(b->size + n, b->capacity + b->capacity / 2 + 64);
		uint8_t *data = n < SIZE_MAX / 4 ? realloc(b->data, capacity) : NULL;

		if (!data) {
			b->error = -ENOMEM;
			return NULL;
		}
		b->data = data;
		b->capacity = capacity;
	}

	b->size += n;
	return b->data + b->size - n;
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
	buffer_put(b, data, n);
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

Reader reader_blob(Reader *r)
{
	uint64_t n = reader_u64(r);
	const void *data = reader_take(r, MIN(n, SIZE_MAX));

	return data ? reader_of(data, n) : (Reader){ .error = r->error };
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
