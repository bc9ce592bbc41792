/* SPDX-License-Identifier: GPL-2.0 */
#include "render/protobuf.h"

#include <endian.h>

enum {
	WIRE_VARINT = 0,
	WIRE_FIXED64 = 1,
	WIRE_BYTES = 2,
};

void protobuf_put_varint(Buffer *out, uint64_t value)
{
	uint8_t bytes[10];
	size_t n = 0;

	for (; value >= 0x80; value >>= 7)
		bytes[n++] = value | 0x80;
	bytes[n++] = value;

	buffer_put(out, bytes, n);
}

void protobuf_put_number(Buffer *out, unsigned field, uint64_t value)
{
	protobuf_put_varint(out, field << 3 | WIRE_VARINT);
	protobuf_put_varint(out, value);
}

void protobuf_put_fixed64(Buffer *out, unsigned field, uint64_t value)
{
	protobuf_put_varint(out, field << 3 | WIRE_FIXED64);
	buffer_put_u64(out, htole64(value));
}

static void put_bytes(Buffer *out, unsigned field, const void *data, size_t size)
{
	protobuf_put_varint(out, field << 3 | WIRE_BYTES);
	protobuf_put_varint(out, size);
	buffer_put(out, data, size);
}

void protobuf_put_string(Buffer *out, unsigned field, const char *s)
{
	put_bytes(out, field, s, strlen(s));
}

void protobuf_put_nested(Buffer *out, unsigned field, Buffer *inner)
{
	put_bytes(out, field, inner->data, inner->size);
	out->error = out->error ?: inner->error;
	inner->size = 0;
}
