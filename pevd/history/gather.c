/* SPDX-License-Identifier: GPL-2.0 */
#include "history/gather.h"

#include "history/thin.h"

/* By thin_size(). An exporter needs some 50 bytes for each. */
#define ROOM (448 << 10)
#define MAX_HELD_ENTRIES (96 << 10)

void gatherer_clear(Gatherer *g)
{
	named_copier_clear(&g->copier);
	sample_sums_clear(&g->sums);
	stacks_clear(&g->stacks);
}

static int move(Gatherer *g)
{
	size_t left = ROOM - MIN(thin_size(g->result), ROOM);
	double share = (double)g->bytes_held / (double)MAX(g->bytes_held + g->bytes_left, 1U);
	int r = sample_sums_flush(&g->sums) ?:
					      thin_copy(&g->copier,
					g->is_thrifty ? (size_t)((double)left * share) : THIN_NO_LIMIT);

	profile_drop_entries(g->stacks.profile);
	g->bytes_held = 0;
	if (r < 0 || thin_size(g->result) <= (g->is_thrifty ? 4 * ROOM : ROOM))
		return r;

	/* Even with nothing but their weights, they take room by the CPU and the bucket. */
	return g->is_thrifty ? -E2BIG : -ENOBUFS;
}

int gatherer_next_file(Gatherer *g)
{
	int r = g->stacks.profile ? move(g) : 0;

	gatherer_clear(g);
	r = r ?: stacks_init(&g->stacks);
	sample_sums_init(&g->sums, &g->stacks, g->sums.total);
	g->sums.folds_slight = g->is_thrifty;
	g->copier = (NamedCopier){ .from = g->stacks.profile, .to = g->result };
	return r;
}

int gatherer_add(Gatherer *g, Reader samples, const SampleChoice *choice)
{
	int r = sample_sums_add(&g->sums, samples, choice);

	g->bytes_left -= MIN(g->bytes_left, samples.left);
	g->bytes_held += samples.left;
	if (r != -ENOMEM && sample_sums_size(&g->sums) > MAX_HELD_ENTRIES)
		return move(g) ?: r;

	return r;
}
