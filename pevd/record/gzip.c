/* SPDX-License-Identifier: GPL-2.0 */
#include "record/gzip.h"

#include <limits.h>
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

int gzip_pack(const Buffer *data, Buffer *out)
{
	z_stream stream = { .next_in = data->data, .avail_in = data->size };
	int status = Z_MEM_ERROR;

	if (data->size > UINT_MAX / 2)
		return -EFBIG;
	if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
			 Z_DEFAULT_STRATEGY) != Z_OK)
		return -ENOMEM;

	stream.avail_out = deflateBound(&stream, data->size);
	stream.next_out = buffer_extend(out, stream.avail_out);
	if (stream.next_out) {
		status = deflate(&stream, Z_FINISH);
		out->size -= stream.avail_out;
	}

	deflateEnd(&stream);
	return status == Z_STREAM_END ? 0 : -ENOMEM;
}
