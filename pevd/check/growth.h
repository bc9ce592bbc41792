/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/boot-record.h"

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
	double total[N_SIDES], self[N_SIDES]; /* summed over the side's boots */
} GrowthNode;

#define GROWTH_ROOT 0

typedef struct Growth {
	Pool names;
	Table nodes;
	size_t n_boots[N_SIDES];
} Growth;

/* Which samples count. A string that is NULL selects any. */
typedef struct GrowthFilter {
	const char *event;
	const char *unit;
	const char *initcall, *module; /* the first is a built-in one */
	PhaseRange phases;
} GrowthFilter;

int growth_init(Growth *g);
void growth_clear(Growth *g);

/* The record needs BOOT_RECORD_ALL. One that did not sample the event is left out. */
int growth_add(Growth *g, Side side, const BootRecord *record, const GrowthFilter *filter);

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
