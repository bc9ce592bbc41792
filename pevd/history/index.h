/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <sys/stat.h>

#include "history/block.h"
#include "history/history.h"

/* What the blocks' headers tell: which there are, which of their slices count, and when that was. */

#define INDEX_MAX_FILES 65536
#define INDEX_MAX_BLOCKS (128 << 10)
#define INDEX_MAX_FILE_SIZE (64 << 20)
/* For a reader under whose hands the files change. */
#define INDEX_MAX_TRIES 8

typedef struct Segment {
	char name[HISTORY_NAME_SIZE];
	char boot_id[BOOT_ID_SIZE];
	int dir_fd; /* borrowed; -1 for the daemon's answer */
	ino_t inode;
	uint64_t size, room; /* the second is what it takes of the disk */
	uint32_t first_block, n_blocks;
	uint32_t n_damaged, n_newer;
	bool is_pending;
} Segment;

typedef struct Block {
	BlockHeader header;
	uint32_t segment, boot;
	uint32_t offset;
	uint32_t first_clock, n_clocks; /* it may have those of the block before it */
	/* A slice counts if it begins within these. The others are in another block too. */
	int64_t from, to;
} Block;

struct History {
	int dir_fd, spool_fd, tail_fd; /* each may be -1 */
	char tail_boot_id[BOOT_ID_SIZE];

	LIST(Segment) segments; /* in the order of their writing, as are the blocks */
	LIST(Block) blocks;
	LIST(HistoryClock) clocks;
	LIST(HistoryBoot) boots;
	Names temporaries; /* what is left of files that were being made coarser */
	Arena arena;
};

/* Reads the headers again. Returns -E2BIG past a limit. */
int index_scan(History *h);

/* Where the slices of a block count from, after the last one of its boot. That may give way to it. */
int64_t index_follow(Block *last, const BlockHeader *next);

static inline bool block_counts_slice(const Block *b, const HistorySlice *slice)
{
	return slice->start >= b->from && slice->start < b->to;
}

/* Returns a descriptor. */
int index_open_folder(const char *path);
/* Returns a descriptor, or -ESTALE if the file has been removed or replaced since the scan. */
int index_open(const History *h, const Segment *s);
/* The parts lie in `bytes`. Returns -EBADMSG if it is damaged or cannot be read. */
int index_read(int fd, const Block *b, Buffer *bytes, Reader parts[N_BLOCK_PARTS]);
/* A chunk of its clocks and counts. */
int index_unpack(const History *h, const Block *b, const Reader parts[N_BLOCK_PARTS],
		 HistoryChunk **out);
