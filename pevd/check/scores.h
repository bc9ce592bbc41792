/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/metrics.h"

/* How far out an owner's time is in each boot, for one machine's check and for a fleet's. */

/* Each owner has scores for MEASURE_TIME, and for MEASURE_RUNNING. */
#define N_TESTED 2

/* The scores that noise reaches, and from which a boot is far out. */
#define NOISE_SCORE 3
#define FAR_SCORE 5

/* The boots that say what is usual. */
typedef struct Usual {
	size_t first;
	Sizes sizes;
} Usual;

static inline Spread usual_spread(Usual usual, const double *times)
{
	return spread_of(times + usual.first, usual.sizes);
}

bool scores_apply(const Metrics *m, uint32_t owner, Measure measure);

/*
 * Sets each boot's score, and returns the spread that they go by. A boot scores 0 unless its time
 * as measured is above the centre of `floor` or, with NULL, of that spread.
 */
Spread scores_find(const Metrics *m, uint32_t owner, Measure measure, Usual usual,
		   const Spread *floor, double *scores);

/* By how much the time differs between boots anyway. */
static inline double scores_noise(Spread spread)
{
	return spread_value(spread, NOISE_SCORE) - spread.centre;
}
