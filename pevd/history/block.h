/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/chunk.h"

/* A chunk on the disk: a header, and parts that are packed apart; see docs/history-format.md. */

#define BLOCK_VERSION 1
/* Each begins on a page of its own, so that to write one puts no earlier one at risk. */
#define BLOCK_PAGE 4096
#define BLOCK_FIXED_SIZE 88
#define BLOCK_MAX_HEADER_SIZE (BLOCK_FIXED_SIZE + HISTORY_MAX_CLOCKS * 16)
/* Of a clock's offset: the year 2116. */
#define BLOCK_MAX_OFFSET (INT64_C(1) << 62)

typedef enum BlockPart {
	BLOCK_COUNTS,
	BLOCK_HITS,
	BLOCK_STACKS,
	BLOCK_SAMPLES,
	N_BLOCK_PARTS,
} BlockPart;

typedef struct BlockHeader {
	int64_t start, end;
	int64_t firm_end; /* the start of its open slice, or else `end` */
	uint32_t sizes[N_BLOCK_PARTS];
	uint32_t checksum; /* of the parts */
	uint8_t n_clocks;
	bool is_coarse, lacks_rtc;
} BlockHeader;

/* Of a chunk that has slices. */
BlockHeader block_header_of(const HistoryChunk *c);

static inline size_t block_header_size(const BlockHeader *h)
{
	return BLOCK_FIXED_SIZE + h->n_clocks * 16;
}

size_t block_parts_size(const BlockHeader *h);

static inline uint64_t block_round_up(uint64_t size)
{
	return (size + BLOCK_PAGE - 1) / BLOCK_PAGE * BLOCK_PAGE;
}

/* Appends it, with zeros up to the end of its last page. */
void block_put(Buffer *out, const HistoryChunk *c, bool is_coarse,
	       const Buffer parts[N_BLOCK_PARTS]);

/* Returns -EPROTONOSUPPORT for a later version, and -EBADMSG for anything but a block of this boot. */
int block_parse_header(Reader in, const char *boot_id, BlockHeader *out,
		       HistoryClock clocks[HISTORY_MAX_CLOCKS]);
/* `bytes` is what follows the header. Returns -EBADMSG if that is not what was written. */
int block_split(const BlockHeader *h, const Buffer *bytes, Reader parts[N_BLOCK_PARTS]);
