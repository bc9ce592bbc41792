/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/*
 * Whether some of a set of boots took longer than the others. A series has one time in nanoseconds
 * for each boot, or NAN where it is unknown: the baseline's first, and then the candidates'.
 *
 * A score does not depend on which boots are the candidates. So where nothing has changed, the real
 * candidates are as likely as any others to score highest, whatever the noise is like.
 */

#define SIGNIFICANCE 0.005

/* More boots than this are not compared at once. */
#define MAX_BOOTS 512
#define MAX_SIDE (MAX_BOOTS / 2)
/* With fewer in the baseline, nothing is compared but runs, and those only if grossly slow. */
#define MIN_BASELINE 5
#define MIN_RUN_BASELINE 2

typedef struct Sizes {
	size_t boots, baseline;
	size_t n_needed; /* of a run in a history: so many candidates must be slower. Otherwise 0 */
} Sizes;

static inline size_t sizes_candidates(Sizes sizes)
{
	return sizes.boots - sizes.baseline;
}

/* A run in which only some of the boots need be slower. */
static inline bool sizes_is_fitful(Sizes sizes)
{
	return sizes.n_needed > 0 && sizes.n_needed < sizes_candidates(sizes);
}

/* Of those that are known; NAN if none is. */
double median(const double *values, size_t n);

/* What is usual for a series. */
typedef struct Spread {
	double centre; /* in nanoseconds; NAN if too little is known */
	double scale; /* of the logarithm */
	double core; /* what the scale would be without the few boots that are far out */
	size_t n_unknown; /* of the boots; 0 if there is no centre */
} Spread;

Spread spread_of(const double *series, Sizes sizes);
/* Its centre alone, which takes a fraction of the time. */
double spread_centre(const double *series, Sizes sizes);
/* A rise from this centre by less has no score. */
double spread_least_rise(double centre);
/* How many scales a time is above the centre. */
double spread_distance(Spread spread, double value);
/* The same, or 0 if the difference is too small to matter. */
double spread_score(Spread spread, double value);
/* The time that has this score. */
double spread_value(Spread spread, double score);

static inline double spread_rise(Spread spread, double score)
{
	return spread_value(spread, score) - spread.centre;
}

/* The candidates' score: that of the least extreme, or of many the lower quartile, or as a run needs. */
double candidates_score(const double *scores, Sizes sizes);

/* The least p-value that so many boots can give. */
double least_p_value(Sizes sizes);

/* The share of the choices that score as high as the candidates do in this series alone. */
double own_p_value(const double *scores, Sizes sizes);

void sort_falling(double *values, size_t n);

/* Allocates the highest score of any of `n` series in each choice. Returns how many those are. */
int permutation_highest(const double *scores, size_t n, Sizes sizes, double **out);

/*
 * For each of `n` series of scores, the share of the choices of candidates in which any series scores
 * as high as the real candidates do in this one.
 */
int permutation_test(const double *scores, size_t n, Sizes sizes, double *p_values);

/*
 * The same for series of two families whose scores are not on one scale. Each family ranks the choices,
 * and a choice has the better of its two ranks; of equal ranks, the higher score is the better. So
 * however high one family scores by chance, it at most doubles a p-value of the other.
 */
int permutation_test_by_rank(const double *scores, const bool *families, size_t n, Sizes sizes,
			     double *p_values);
