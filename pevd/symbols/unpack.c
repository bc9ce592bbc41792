/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a packed file says of its size may be missing or false, so it has to be unpacked to be measured.
 * Past HELD_ON_TRUST the output is only counted, and a file that proves to fit is unpacked again.
 */
#include "symbols/unpack.h"

#include <lzma.h>
#include <sys/stat.h>
#include <zlib.h>
#include <zstd.h>
#include <zstd_errors.h>

#include "symbols/refusal.h"

#define MAX_SIZE (256 << 20)
#define MAX_WINDOW (64 << 20)
#define HELD_ON_TRUST (16 << 20)
#define CHUNK_SIZE 65536

typedef struct Stream {
	uint8_t *in, *out;
	size_t in_left, out_left;

	/* Zeroed, each of these can be ended. */
	lzma_stream xz;
	z_stream gzip;
	ZSTD_DCtx *zstd;
} Stream;

struct Packing {
	const char *suffix;
	bool (*begin)(Stream *s);
	/* Lowers `in_left` and `out_left`. Returns 1 at the end. */
	int (*step)(Stream *s);
};

static bool begin_xz(Stream *s)
{
	/* The decoder's own state counts too. */
	return lzma_stream_decoder(&s->xz, MAX_WINDOW + (1 << 20), 0) == LZMA_OK;
}

static int step_xz(Stream *s)
{
	lzma_ret r;

	s->xz.next_in = s->in;
	s->xz.avail_in = s->in_left;
	s->xz.next_out = s->out;
	s->xz.avail_out = s->out_left;
	r = lzma_code(&s->xz, LZMA_RUN);
	s->in_left = s->xz.avail_in;
	s->out_left = s->xz.avail_out;

	if (r == LZMA_OK || r == LZMA_STREAM_END)
		return r == LZMA_STREAM_END;

	return r == LZMA_MEMLIMIT_ERROR ? -E2BIG : r == LZMA_MEM_ERROR ? -ENOMEM : -EBADMSG;
}

static bool begin_gzip(Stream *s)
{
	return inflateInit2(&s->gzip, 16 + MAX_WBITS) == Z_OK;
}

static int step_gzip(Stream *s)
{
	int r;

	s->gzip.next_in = s->in;
	s->gzip.avail_in = s->in_left;
	s->gzip.next_out = s->out;
	s->gzip.avail_out = s->out_left;
	r = inflate(&s->gzip, Z_NO_FLUSH);
	s->in_left = s->gzip.avail_in;
	s->out_left = s->gzip.avail_out;

	if (r == Z_OK || r == Z_STREAM_END)
		return r == Z_STREAM_END;

	return r == Z_MEM_ERROR ? -ENOMEM : -EBADMSG;
}

static bool begin_zstd(Stream *s)
{
	s->zstd = ZSTD_createDCtx();
	return s->zstd && !ZSTD_isError(ZSTD_DCtx_setParameter(s->zstd, ZSTD_d_windowLogMax,
							       __builtin_ctz(MAX_WINDOW)));
}

static int step_zstd(Stream *s)
{
	ZSTD_inBuffer in = { .src = s->in, .size = s->in_left };
	ZSTD_outBuffer out = { .dst = s->out, .size = s->out_left };
	size_t r = ZSTD_decompressStream(s->zstd, &out, &in);

	s->in_left -= in.pos;
	s->out_left -= out.pos;

	if (!ZSTD_isError(r))
		return r == 0;
	if (ZSTD_getErrorCode(r) == ZSTD_error_frameParameter_windowTooLarge)
		return -E2BIG;

	return ZSTD_getErrorCode(r) == ZSTD_error_memory_allocation ? -ENOMEM : -EBADMSG;
}

static void stream_end(Stream *s)
{
	lzma_end(&s->xz);
	inflateEnd(&s->gzip);
	ZSTD_freeDCtx(s->zstd);
}

const Packing *packing_of(const char *suffix)
{
	static const Packing packings[] = {
		{ ".xz", begin_xz, step_xz },
		{ ".gz", begin_gzip, step_gzip },
		{ ".zst", begin_zstd, step_zstd },
	};

	for (size_t i = 0; i < ELEMENTSOF(packings); i++)
		if (streq(suffix, packings[i].suffix))
			return &packings[i];

	return NULL;
}

typedef struct Input {
	int fd;
	uint64_t offset, size;
	const Packing *packing;
	size_t limit;
} Input;

/* Returns the whole size, of which `out` gets no more than `to_hold`. */
static ssize_t unpack_once(const Input *in, size_t to_hold, Buffer *out)
{
	CLEANUP(stream_end) Stream s = {};
	uint8_t packed[CHUNK_SIZE], plain[CHUNK_SIZE];
	size_t size = 0;
	ssize_t n = 0;
	uint64_t at = 0;
	int r = in->packing->begin(&s) ? 0 : -ENOMEM;

	while (r == 0) {
		size_t made;

		if (s.in_left == 0) {
			n = pread(in->fd, packed, MIN(sizeof(packed), in->size - at),
				  (off_t)(in->offset + at));
			if (n < 0)
				return negative_errno();
			at += n;
			s.in_left = n;
		}

		s.in = packed + n - s.in_left;
		s.out = plain;
		s.out_left = sizeof(plain);
		r = in->packing->step(&s);
		made = sizeof(plain) - s.out_left;
		if (r == 0 && n == 0 && made == 0)
			return -EBADMSG;

		size += made;
		if (size > in->limit)
			return -EFBIG;
		if (size <= to_hold)
			buffer_put(out, plain, made);
	}

	return r < 0 ? r : out->error ?: (ssize_t)size;
}

int unpack_part(int fd, uint64_t offset, uint64_t size, const Packing *packing, size_t limit,
		Buffer *out)
{
	const Input in = { fd, offset, size, packing, limit };
	ssize_t n = size > limit ? -EFBIG : unpack_once(&in, HELD_ON_TRUST, out);

	if (n > HELD_ON_TRUST) {
		out->size = 0;
		n = unpack_once(&in, limit, out);
	}

	return (int)MIN(n, 0);
}

int unpack(int fd, const char *path, const Packing *packing, Buffer *out)
{
	struct stat st;
	int r;

	if (fstat(fd, &st) < 0)
		return negative_errno();

	r = unpack_part(fd, 0, st.st_size, packing, MAX_SIZE, out);
	if (r == -EFBIG)
		refusal_log(path, "it has more than 256 MiB, packed or unpacked");
	if (r == -E2BIG)
		refusal_log(path, "unpacking it needs a window of more than 64 MiB");

	return r;
}
