/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/metrics.h"

/* How far out an owner's time is in each boot. */

/* Each owner has scores for MEASURE_TIME, and for MEASURE_RUNNING. */
#define N_TESTED 2

/* The scores that noise reaches, and from which a boot is far out. */
#define NOISE_SCORE 3
#define FAR_SCORE 5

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
 * others are scored as if each boot had gone at the usual pace. A sleep has no pace.
 */
static inline double scores_paced(const Metrics *m, uint32_t owner, Measure measure, size_t boot)
{
	const Owner *o = metrics_owner(m, owner);

	return metrics_series(m, owner, measure)[boot] /
	       (o->key.kind > OWNER_UNIT ? 1 : m->pace[o->phase][boot]);
}

double scores_at(const Metrics *m, uint32_t owner, Measure measure, Spread spread, size_t boot);

/* Sets the score of each boot of the choice, and returns the spread that they go by. */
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

/*
 * A boot whose causes are unknown can never score in one, so a choice with it is no rival of the
 * candidates. This makes a p-value of all choices into one of those that are.
 */
double scores_among_known(const Metrics *m, uint32_t owner, Spread spread, Sizes sizes,
			  double p_value);

/* By how much the time differs between boots anyway. */
static inline double scores_noise(Spread spread)
{
	return spread_rise(spread, NOISE_SCORE);
}

/* Of all times of some metrics, by series: an owner's ID times N_TESTED, plus the measure. */
typedef struct Scores {
	const Metrics *metrics;
	size_t n;
	double *values; /* by series and boot */
	Spread *spreads;
} Scores;

/* It fails only for memory. */
int scores_init(Scores *s, const Metrics *m);
void scores_clear(Scores *s);

static inline double *scores_of(const Scores *s, size_t series)
{
	return s->values + series * s->metrics->sizes.boots;
}

static inline bool scores_are_a_phases(const Scores *s, size_t series)
{
	return metrics_owner(s->metrics, series / N_TESTED)->key.kind == OWNER_PHASE;
}

/* The rise that has this score, if that is far out, and otherwise 0. */
double scores_excursion(const Scores *s, size_t series, double score);

/* The two highest of some values that are not negative. */
typedef struct TopTwo {
	double first, second;
} TopTwo;

static inline void top_two_add(TopTwo *top, double value)
{
	top->second = MAX(top->second, MIN(top->first, value));
	top->first = MAX(top->first, value);
}

/* Among hundreds of times, every boot has some that are far out. This is how far, in the first `n`. */
TopTwo scores_usual_excursions(const Scores *s, size_t n, bool of_phases);
