/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/pool.h"
#include "model/boot.h"
#include "model/owner.h"

/* One tree of the stacks of two sets of boots, to see what has grown from the first to the second. */

typedef enum Side {
	SIDE_BASELINE,
	SIDE_CANDIDATE,
	N_SIDES,
} Side;

/* The root's children are tasks, and theirs the outermost frames. */
typedef struct GrowthNode {
	struct GrowthKey {
		uint32_t parent, name; /* the parent has a lower ID */
	} key;
	bool kernel;
	bool is_cut; /* with `drops_cuts`: some stack began here only because it was cut */
	double total[N_SIDES]; /* summed over the side's boots */
} GrowthNode;

#define GROWTH_ROOT 0

/* Of each side, the stacks of so many boots are added. */
#define GROWTH_MAX_BOOTS 5

/* Which samples count. A string that is NULL selects any. */
typedef struct GrowthFilter {
	const char *event;
	const char *unit;
	const char *initcall, *module; /* the first is a built-in one */
	PhaseRange phases;
	bool candidates_only;
	/* Frames with no symbol, as in "libc.so.6+0x26060", become one for each file. */
	bool merges_places;
	/* A stack that was cut begins with its outermost function, and not with "[cut]". */
	bool drops_cuts;
} GrowthFilter;

/* For an owner's samples. It has no event yet. */
GrowthFilter growth_filter_of(OwnerKind kind, const char *name, Phase phase);

typedef struct Growth {
	GrowthFilter filter;
	Pool names;
	Table nodes;
	size_t n_boots[N_SIDES];
	double (*self)[N_SIDES]; /* by node, once it is finished: what is in none of its children */
} Growth;

/* These log why they fail. Clear it even after a failure. */
int growth_init(Growth *g, GrowthFilter filter);
void growth_clear(Growth *g);

/*
 * Adds the boot to each that still lacks boots on that side, unless it did not sample the event. Its
 * profile is read if need be, and freed again. Symbols that came after a boot was recorded count, or
 * else all stacks of the later boots would look new.
 */
int growths_add(Growth *growths, size_t n, Side side, Boot *boot);
/* After the last boot. No profile is in memory by then, so this adds little to the peak. */
int growth_finish(Growth *g);

static inline const GrowthNode *growth_node(const Growth *g, uint32_t id)
{
	return table_at(&g->nodes, id);
}

static inline const char *growth_name(const Growth *g, uint32_t id)
{
	return pool_get(&g->names, growth_node(g, id)->key.name);
}

/* For one boot of the side, given a node's `total` or `self`. */
static inline double growth_mean(const Growth *g, const double sums[N_SIDES], Side side)
{
	return g->n_boots[side] > 0 ? sums[side] / (double)g->n_boots[side] : 0;
}

static inline double growth_rise(const Growth *g, const double sums[N_SIDES])
{
	return growth_mean(g, sums, SIDE_CANDIDATE) - growth_mean(g, sums, SIDE_BASELINE);
}
