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

/* Some boots of the metrics, by their positions: a baseline, and then the candidates. */
typedef struct Choice {
	uint16_t boots[MAX_BOOTS];
	Sizes sizes;
} Choice;

/* The first candidate. */
static inline size_t choice_first(const Choice *choice)
{
	return choice->boots[choice->sizes.baseline];
}

/* Of a usual boot of its baseline. It is never 0. */
double choice_length(const Metrics *m, const Choice *choice);

/* False where the scores would be 0 or mean nothing. */
bool scores_apply(const Metrics *m, uint32_t owner, Measure measure);

/*
 * A busy host or a slow clock makes everything slower at once. That is the phase's finding, so the
 * others are scored as if each boot had gone at the usual pace.
 */
static inline double scores_paced(const Metrics *m, uint32_t owner, Measure measure, size_t boot)
{
	const Owner *o = metrics_owner(m, owner);

	return metrics_series(m, owner, measure)[boot] /
	       (o->key.kind == OWNER_PHASE ? 1 : m->pace[o->phase][boot]);
}

double scores_at(const Metrics *m, uint32_t owner, Measure measure, Spread spread, size_t boot);

/*
 * Sets each boot's score, and returns the spread that they go by. A boot scores 0 unless its time
 * as measured is above the centre of `floor` or, with NULL, of that spread.
 */
Spread scores_find(const Metrics *m, uint32_t owner, Measure measure, Usual usual,
		   const Spread *floor, double *scores);

/* The same for the boots of a choice. */
Spread scores_choose(const Metrics *m, uint32_t owner, Measure measure, const Choice *choice,
		     double *scores);

/*
 * Whether anyone would call a time with this score slow, in a boot of this length, even though the
 * baseline has a few as slow.
 */
bool scores_is_plain(Spread spread, double score, double length);
/*
 * Whether the rise is so much of the boot that it matters, however noisy the time is. CPU time is
 * added up over the CPUs, and so is no share of the boot.
 */
bool scores_is_gross(Measure measure, Spread spread, double score, double length);

/*
 * What the test of a run goes by: the score, but no less than a large rise deserves, and no more than
 * a small one does. Or else a spike of milliseconds could hide seconds in a time that is noisy.
 */
double scores_weigh(Measure measure, Spread spread, double score, double length);

/* By how much the time differs between boots anyway. */
static inline double scores_noise(Spread spread)
{
	return spread_rise(spread, NOISE_SCORE);
}
