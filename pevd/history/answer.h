/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/index.h"
#include "history/sums.h"

/* Builds all of an answer but its samples, from the chunks of the blocks that ask.c reads. */
typedef struct Answerer {
	const History *history;
	const HistoryQuestion *question;
	HistoryAnswer *answer;

	Pool names; /* of the sums, by position */
	bool last_is_coarse; /* the last stretch */
	size_t hit_bytes;
} Answerer;

/* Returns -EINVAL for a span that cannot have such buckets. Clear it even then. */
int answerer_init(Answerer *a, const History *h, const HistoryQuestion *q, HistoryAnswer *out);
void answerer_clear(Answerer *a);

/* Oldest first. `fates` gets what becomes of each slice's samples. */
int answerer_add_counts(Answerer *a, const Block *b, const HistoryChunk *c, SliceFate *fates);
/* Newest first, after all the counts. */
int answerer_add_hits(Answerer *a, const Block *b, const HistoryChunk *c);
void answerer_finish(Answerer *a);
