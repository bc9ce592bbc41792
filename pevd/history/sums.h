/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/history.h"
#include "history/samples.h"
#include "history/stacks.h"

/* Reads the samples of blocks. */

/* What the entries of one slice become. */
typedef struct SliceFate {
	bool is_wanted;
	uint8_t phase;
	uint32_t minute;
} SliceFate;

typedef struct SampleChoice {
	const uint16_t *events; /* by position: the ID that it gets, or 0 to leave it out */
	const SliceFate *slices;
	size_t n_events, n_slices;

	HistoryDetail detail;
	/* If there is one, what it does not select is only added up, and a CPU is kept only for it. */
	const Query *filter;
} SampleChoice;

/*
 * Adds up the samples of one file's blocks. A stack nearly always recurs in the same task, so its sum is
 * held at its number, and a block is added without a single lookup for most of its entries.
 */
typedef struct SampleSums {
	Stacks *stacks; /* borrowed; its profile gets the entries */
	uint64_t total; /* of all weights and samples so far, which may not pass 2^63 */
	/* A stack that is a slight part of its task in its bucket is folded at once, which saves time. */
	bool folds_slight;
	Table keys;
	Buffer cells;
} SampleSums;

void sample_sums_init(SampleSums *s, Stacks *stacks, uint64_t total);
void sample_sums_clear(SampleSums *s);

/* Returns -EBADMSG or -ENOMEM. */
int sample_sums_add(SampleSums *s, Reader part, const SampleChoice *choice);
/* Only after this has the profile all of them. It fails only for memory. */
int sample_sums_flush(SampleSums *s);

/* About how much memory is in use, in entries. */
static inline size_t sample_sums_size(const SampleSums *s)
{
	return s->stacks->profile->entries.n + s->keys.n;
}
