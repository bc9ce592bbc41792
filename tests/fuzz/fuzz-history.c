/* SPDX-License-Identifier: GPL-2.0 */

/*
 * A file of history. The input is tried as it is, and then as blocks whose parts have yet to be packed,
 * each behind a 16-bit size, so that a mutation gets past the checksums and zstd.
 */

#include <zlib.h>
#include <zstd.h>

#include "fuzz.h"
#include "history/rewrite.h"

#define BOOT_ID "ffffffffffffffffffffffffffffffff"
#define FILE_NAME "0000000001-" BOOT_ID HISTORY_SUFFIX

enum {
	AT_CLOCKS = 7,
	AT_SIZES = 64,
	AT_PARTS_CHECKSUM = 80,
	AT_CHECKSUM = 84,
};

static void put_u32(Buffer *out, size_t at, uint32_t value)
{
	memcpy(out->data + at, &value, sizeof(value));
}

static void pack_block(Reader *in, Buffer *out)
{
	size_t start = out->size, size = BLOCK_FIXED_SIZE + in->data[AT_CLOCKS] * 16, parts;

	reader_get(in, buffer_extend(out, size), size);
	parts = out->size;
	for (BlockPart part = 0; part < N_BLOCK_PARTS; part++) {
		const void *raw;
		uint16_t n;

		reader_get(in, &n, sizeof(n));
		raw = reader_take(in, n);
		size = ZSTD_compressBound(n);
		require(buffer_extend(out, size));
		out->size -= size;
		size = raw && n > 0 ? ZSTD_compress(out->data + out->size, size, raw, n, 1) : 0;
		out->size += size;
		put_u32(out, start + AT_SIZES + 4 * part, size);
	}

	put_u32(out, start + AT_PARTS_CHECKSUM, crc32(0, out->data + parts, out->size - parts));
	put_u32(out, start + AT_CHECKSUM,
		crc32(crc32(0, out->data + start, AT_CHECKSUM),
		      out->data + start + BLOCK_FIXED_SIZE, parts - start - BLOCK_FIXED_SIZE));

	size = block_round_up(out->size) - out->size;
	memset(buffer_extend(out, size), 0, size);
}

static void require_sound(const HistoryAnswer *a)
{
	CLEANUP(selection_clear) Selection s = {};
	int64_t covered = 0;

	FOR_EACH(stretch, a->stretches) {
		require(stretch->start < stretch->end);
		covered += stretch->is_suspended ? 0 : stretch->end - stretch->start;
	}
	require(covered == a->covered);

	FOR_EACH(bucket, a->buckets)
		covered -= bucket->covered;
	require(a->buckets.n == 0 || covered == 0);

	FOR_EACH(sum, a->sums)
		require_text(sum->event.name);
	FOR_EACH(hit, a->hits)
		FOR_EACH(field, hit->hit.fields)
			require_text(field->value.text);

	require(selection_init(&s, a->profile, &a->query, &a->frames.namer) == 0);
	require(s.weight == a->weight && a->folded_weight <= a->weight);
	for (uint32_t i = 0; i < pool_size(s.names); i++)
		require_text(pool_get(s.names, i));
}

/* Returns the weight, or -1 if not all could be read. */
static int64_t weigh(History *h, HistorySpan span, HistoryDetail detail, int32_t cpu,
		     int64_t bucket_ns)
{
	CLEANUP(history_answer_clear) HistoryAnswer a = {};
	HistoryQuestion q = history_question(span);
	int r;

	q.event = "cpu_clock";
	q.detail = detail;
	q.cpu = cpu;
	q.bucket_ns = bucket_ns;
	q.wants_hits = true;
	r = history_ask(h, &q, &a);
	require(r == 0 || r == -E2BIG);
	if (r == 0)
		require_sound(&a);

	return r == 0 && a.n_damaged + a.n_newer == 0 ? (int64_t)a.weight : -1;
}

static int64_t try_file(const void *data, size_t size, Buffer *coarse)
{
	const HistorySpan boot = { BOOT_ID, 0, INT64_MAX }, wall = { NULL, INT64_MIN, INT64_MAX };
	CLEANUP(history_freep) History *h = NULL;
	int64_t weight;
	int r;

	put_file(FILE_NAME, data, size);
	require(history_open(".", &h) == 0);

	weight = weigh(h, boot, HISTORY_STACKS, -1, 0);
	require(weight < 0 || weigh(h, boot, HISTORY_TASKS, -1, INT64_MAX / 4) == weight);
	weigh(h, wall, HISTORY_LEAVES, 1, 0);

	r = coarse ? segment_coarsen(h, h->segments.items, coarse) : 0;
	require(r == 0 || r == -E2BIG);
	return r == 0 ? weight : -1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(buffer_clear) Buffer packed = {};
	CLEANUP(buffer_clear) Buffer coarse = {};
	int64_t raw = try_file(data, size, NULL), weight, again;

	for (Reader in = reader_of(data, size); !in.error && in.left >= BLOCK_FIXED_SIZE;)
		pack_block(&in, &packed);

	weight = try_file(packed.data, packed.size, &coarse);
	again = try_file(coarse.data, coarse.size, NULL);
	require(weight < 0 || again == weight);
	require(may_refuse() || raw > 0 || weight > 0);
	return 0;
}
