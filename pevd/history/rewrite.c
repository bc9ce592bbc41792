/* SPDX-License-Identifier: GPL-2.0 */
#include "history/rewrite.h"

#include "history/counts.h"
#include "history/merge.h"
#include "history/pack.h"

/* Ten minutes, each of which may be a little long. */
#define COARSE_GRAIN (21 * (int64_t)NSEC_PER_MINUTE / 2)
#define COARSE_CHUNK_TIME (120 * (int64_t)NSEC_PER_MINUTE)
#define COARSE_CHUNK_ENTRIES (128 << 10)
/* A coarse block has this part of the bytes of those that it replaces. */
#define COARSE_PART 5
#define COARSE_MIN_BUDGET (16 << 10)

typedef struct Walker {
	const History *history;
	const Segment *segment;
	bool joins;
	ChunkHandler handler;
	void *userdata;

	Stacks stacks; /* its entries are those of the merger's chunk */
	Merger merger;
	SampleSums sums;
	size_t bytes; /* of the blocks in that chunk */
	Buffer block;
} Walker;

static void walker_clear(Walker *w)
{
	sample_sums_clear(&w->sums);
	stacks_clear(&w->stacks);
	merger_clear(&w->merger);
	buffer_clear(&w->block);
}

static int hand_over(Walker *w)
{
	HistoryChunk *c = w->merger.chunk;
	int r = sample_sums_flush(&w->sums);

	if (r == 0 && c && c->slices.n > 0) {
		Profile *own = c->profile;

		c->profile = w->stacks.profile;
		r = w->handler(c, w->userdata);
		c->profile = own;
	}

	profile_drop_entries(w->stacks.profile);
	w->bytes = 0;
	merger_clear(&w->merger);
	return r ?: merger_init(&w->merger, w->segment->boot_id, COARSE_GRAIN);
}

static bool is_full(const Walker *w, const HistoryChunk *next)
{
	const HistoryChunk *c = w->merger.chunk;

	return c->slices.n > 0 &&
	       (!w->joins || !merger_has_room(&w->merger, next) ||
		c->hits.n > HISTORY_MAX_CHUNK_HITS ||
		sample_sums_size(&w->sums) > COARSE_CHUNK_ENTRIES ||
		(next->slices.items[0].start - c->slices.items[0].start >= COARSE_CHUNK_TIME &&
		 w->bytes >= (size_t)COARSE_MIN_BUDGET * COARSE_PART));
}

static int add_block(Walker *w, int fd, const Block *b)
{
	CLEANUP(history_chunk_freep) HistoryChunk *c = NULL;
	uint8_t uses[HISTORY_MAX_SLICES];
	Reader parts[N_BLOCK_PARTS];
	SampleChoice choice;
	int r = index_read(fd, b, &w->block, parts);

	r = r ?: stacks_unpack(&w->stacks, parts[BLOCK_STACKS]);
	r = r ?: index_unpack(w->history, b, parts, &c);
	r = r ?: hits_unpack(parts[BLOCK_HITS], c);
	if (r != 0)
		return r;

	for (size_t i = 0; i < c->slices.n; i++)
		uses[i] = !block_counts_slice(b, &c->slices.items[i]) ? SLICE_SKIP :
			  w->joins				      ? SLICE_JOIN :
									SLICE_ALONE;

	r = (is_full(w, c) ? hand_over(w) : 0) ?: merger_add(&w->merger, c, uses);
	if (r < 0)
		return r;

	w->merger.chunk->is_open = !w->joins && c->is_open && b->to == b->header.end;
	w->bytes += block_parts_size(&b->header);
	choice = merger_choice(&w->merger, c);
	return sample_sums_add(&w->sums, parts[BLOCK_SAMPLES], &choice);
}

static int walk(Walker *w)
{
	CLEANUP(closep) int fd = index_open(w->history, w->segment);
	int r = fd < 0 ? fd : stacks_init(&w->stacks);

	sample_sums_init(&w->sums, &w->stacks, 0);
	r = r ?: hand_over(w);
	for (uint32_t i = 0; i < w->segment->n_blocks && r == 0; i++) {
		r = add_block(w, fd, &w->history->blocks.items[w->segment->first_block + i]);
		r = r == -EBADMSG ? 0 : r;
	}

	return r ?: hand_over(w);
}

int segment_walk(const History *h, const Segment *s, ChunkHandler handler, void *userdata)
{
	CLEANUP(walker_clear) Walker w = { h, s, .handler = handler, .userdata = userdata };

	return walk(&w);
}

typedef struct Coarse {
	const Walker *walker;
	Profile *shared;
	Buffer *out;
} Coarse;

static int put_coarse(HistoryChunk *c, void *userdata)
{
	Coarse *to = userdata;
	size_t budget = block_round_up(MAX(to->walker->bytes / COARSE_PART, COARSE_MIN_BUDGET));

	return chunk_pack(c, to->shared, budget, true, to->out);
}

int segment_coarsen(const History *h, const Segment *s, Buffer *out)
{
	CLEANUP(walker_clear) Walker w = { h, s, .joins = true, .handler = put_coarse };
	CLEANUP(profile_freep) Profile *shared = NULL;
	int r = profile_new(&shared);
	Coarse to = { &w, shared, out };

	w.userdata = &to;
	return r ?: walk(&w);
}
