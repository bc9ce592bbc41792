/* SPDX-License-Identifier: GPL-2.0 */
#include "history/block.h"

#include <endian.h>
#include <zlib.h>

#include "history/columns.h"

#define MAGIC "PEVH"
#define FLAG_COARSE 1
#define FLAG_LACKS_RTC 2

/* Little-endian. Later versions keep the places of the first four members and of the last. */
typedef struct Stored {
	char magic[4];
	uint16_t version;
	uint8_t flags, n_clocks;
	char boot_id[BOOT_ID_SIZE - 1];
	uint64_t start, firm_end, end;
	uint32_t sizes[N_BLOCK_PARTS];
	uint32_t parts_checksum;
	uint32_t checksum; /* of all before it, and of the clocks that follow */
} Stored;

_Static_assert(sizeof(Stored) == BLOCK_FIXED_SIZE, "it has no padding");

static uint32_t add_checksum(uint32_t sum, const void *data, size_t size)
{
	return size > 0 ? crc32(sum, data, size) : sum;
}

static uint32_t header_checksum(const Stored *s, const void *clocks)
{
	return add_checksum(add_checksum(0, s, offsetof(Stored, checksum)), clocks,
			    (size_t)s->n_clocks * 16);
}

BlockHeader block_header_of(const HistoryChunk *c)
{
	const HistorySlice *last = &c->slices.items[c->slices.n - 1];

	return (BlockHeader){
		.start = c->slices.items[0].start,
		.end = last->end,
		.firm_end = c->is_open ? last->start : last->end,
		.n_clocks = c->clocks.n,
	};
}

size_t block_parts_size(const BlockHeader *h)
{
	size_t size = 0;

	for (BlockPart part = 0; part < N_BLOCK_PARTS; part++)
		size += h->sizes[part];
	return size;
}

void block_put(Buffer *out, const HistoryChunk *c, bool is_coarse,
	       const Buffer parts[N_BLOCK_PARTS])
{
	static const uint8_t zeros[BLOCK_PAGE];
	uint64_t clocks[HISTORY_MAX_CLOCKS][2];
	BlockHeader h = block_header_of(c);
	Stored s = {
		.version = htole16(BLOCK_VERSION),
		.flags = (is_coarse ? FLAG_COARSE : 0) | (c->lacks_rtc ? FLAG_LACKS_RTC : 0),
		.n_clocks = h.n_clocks,
		.start = htole64(h.start),
		.firm_end = htole64(h.firm_end),
		.end = htole64(h.end),
	};

	memcpy(s.magic, MAGIC, sizeof(s.magic));
	memcpy(s.boot_id, c->boot_id, sizeof(s.boot_id));
	for (size_t i = 0; i < h.n_clocks; i++) {
		clocks[i][0] = htole64(c->clocks.items[i].since);
		clocks[i][1] = htole64(c->clocks.items[i].offset);
	}
	for (BlockPart part = 0; part < N_BLOCK_PARTS; part++) {
		s.sizes[part] = htole32(parts[part].size);
		h.checksum = add_checksum(h.checksum, parts[part].data, parts[part].size);
	}
	s.parts_checksum = htole32(h.checksum);
	s.checksum = htole32(header_checksum(&s, clocks));

	buffer_put(out, &s, sizeof(s));
	buffer_put(out, clocks, h.n_clocks * sizeof(clocks[0]));
	for (BlockPart part = 0; part < N_BLOCK_PARTS; part++)
		buffer_put(out, parts[part].data, parts[part].size);
	buffer_put(out, zeros, block_round_up(out->size) - out->size);
}

static int parse_clocks(Reader in, size_t n, HistoryClock *clocks)
{
	for (size_t i = 0; i < n; i++) {
		clocks[i].since = (int64_t)le64toh(reader_u64(&in));
		clocks[i].offset = (int64_t)le64toh(reader_u64(&in));
		if (clocks[i].since < (i > 0 ? clocks[i - 1].since : 0) ||
		    clocks[i].since > HISTORY_MAX_NUMBER || clocks[i].offset > BLOCK_MAX_OFFSET ||
		    clocks[i].offset < -HISTORY_MAX_NUMBER)
			return -EBADMSG;
	}

	return 0;
}

int block_parse_header(Reader in, const char *boot_id, BlockHeader *out,
		       HistoryClock clocks[HISTORY_MAX_CLOCKS])
{
	Stored s;

	reader_get(&in, &s, sizeof(s));
	if (memcmp(s.magic, MAGIC, sizeof(s.magic)) != 0 || s.n_clocks > HISTORY_MAX_CLOCKS ||
	    in.left < (size_t)s.n_clocks * 16 ||
	    le32toh(s.checksum) != header_checksum(&s, in.data))
		return -EBADMSG;
	if (le16toh(s.version) != BLOCK_VERSION)
		return -EPROTONOSUPPORT;

	*out = (BlockHeader){
		.start = (int64_t)le64toh(s.start),
		.firm_end = (int64_t)le64toh(s.firm_end),
		.end = (int64_t)le64toh(s.end),
		.checksum = le32toh(s.parts_checksum),
		.n_clocks = s.n_clocks,
		.is_coarse = s.flags & FLAG_COARSE,
		.lacks_rtc = s.flags & FLAG_LACKS_RTC,
	};
	for (BlockPart part = 0; part < N_BLOCK_PARTS; part++) {
		out->sizes[part] = le32toh(s.sizes[part]);
		if (out->sizes[part] > 2 * COLUMNS_MAX_SIZE)
			return -EBADMSG;
	}

	if (memcmp(s.boot_id, boot_id, sizeof(s.boot_id)) != 0 || out->start < 0 ||
	    out->start >= out->end || out->firm_end < out->start || out->firm_end > out->end ||
	    out->end > HISTORY_MAX_NUMBER)
		return -EBADMSG;

	return parse_clocks(in, s.n_clocks, clocks);
}

int block_split(const BlockHeader *h, const Buffer *bytes, Reader parts[N_BLOCK_PARTS])
{
	Reader all = reader_of(bytes->data, bytes->size);

	if (all.left != block_parts_size(h) || add_checksum(0, all.data, all.left) != h->checksum)
		return -EBADMSG;

	for (BlockPart part = 0; part < N_BLOCK_PARTS; part++)
		parts[part] = reader_of(reader_take(&all, h->sizes[part]), h->sizes[part]);
	return 0;
}
