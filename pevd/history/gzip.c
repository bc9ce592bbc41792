/* SPDX-License-Identifier: GPL-2.0 */
#include "history/gzip.h"

#include <zlib.h>

#define READ_SIZE 65536
#define GZIP_WINDOW_BITS (MAX_WBITS + 16)

DEFINE_CLEANUP(gzFile, gzclose)

static int check_end(gzFile file, Why *why)
{
	int error = negative_errno(), status;

	gzerror(file, &status);
	switch (status) {
	case Z_OK:
		return !gzdirect(file);
	case Z_ERRNO:
		return why_set_errno(why, error);
	case Z_MEM_ERROR:
		return why_set_errno(why, -ENOMEM);
	case Z_BUF_ERROR:
		return why_set(why, -EBADMSG, "it is cut short");
	default:
		return why_set(why, -EBADMSG, "its gzip data is damaged");
	}
}

int gzip_read(int fd, size_t limit, Buffer *out, Why *why)
{
	CLEANUP(gzclosep) gzFile file = gzdopen(fd, "r");
	int n;

	if (!file) {
		close(fd);
		return why_set_errno(why, -ENOMEM);
	}

	do {
		uint8_t *room = buffer_extend(out, READ_SIZE);

		if (!room)
			return why_set_errno(why, -ENOMEM);

		n = gzread(file, room, READ_SIZE);
		out->size -= READ_SIZE - MAX(n, 0);
		if (out->size > limit)
			return why_set(why, -EFBIG, "it holds more than %zu MiB", limit >> 20);
	} while (n > 0);

	return check_end(file, why);
}

int gzip_pack(const Buffer *data, Buffer *out)
{
	z_stream stream = { .next_in = data->data, .avail_in = data->size };
	int status = Z_MEM_ERROR;

	if (deflateInit2(&stream, Z_DEFAULT_COMPRESSION, Z_DEFLATED, GZIP_WINDOW_BITS,
			 MAX_MEM_LEVEL, Z_DEFAULT_STRATEGY) != Z_OK)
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
