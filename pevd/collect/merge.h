/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/batch.h"
#include "kernel/rings.h"

/*
 * Merges the rings by time, so that a sample meets the mappings of its own moment although they
 * were made on another CPU.
 *
 * The heads cannot all be read at once: ring 0 may gain an mmap just after its head was read, and
 * ring 1 a sample in that mapping just before. So they are read twice, with a look at the clock in
 * between. All from the first reading is taken, and from the second what is no later than that
 * time. Whatever a record that is taken depends on was published before it, and is taken too.
 */

typedef struct MergeCursor {
	uint32_t ring;
	uint64_t position, first_head, head;
	/* Of the record at `position`. A size of 0 says that it is not a record. */
	uint64_t time;
	uint16_t size;
} MergeCursor;

typedef struct MergeRank {
	uint64_t time; /* UINT64_MAX once it has no more to give */
	MergeCursor *cursor;
} MergeRank;

/* Items of a batch, to be merged in without a change to their order. */
typedef struct MergeQueue {
	Buffer items;
	size_t taken;
} MergeQueue;

enum {
	QUEUE_OWN,
	QUEUE_SLEEPS,
	N_MERGE_QUEUES
};

typedef struct Merge {
	const Rings *rings;
	uint64_t until;
	MergeCursor *cursors;
	uint32_t n;
	/*
	 * A tournament, which takes one comparison for each doubling of the rings. The first is its winner.
	 * Each other is the loser of the match between 2k and 2k + 1, where cursor i counts as n + i.
	 */
	MergeRank *ranks;
	MergeQueue queues[N_MERGE_QUEUES]; /* to be filled after merge_start() */
} Merge;

void merge_clear(Merge *merge);

/* The first reading. `positions` says where each ring is to be read from. */
int merge_begin(Merge *merge, const Rings *rings, const uint64_t *positions);
/* The second, after the records' clock has shown `now`. */
void merge_start(Merge *merge, uint64_t now);
/* Adds records until the batch has reached `size`. Returns whether there are more. */
bool merge_fill(Merge *merge, Buffer *batch, size_t size);
