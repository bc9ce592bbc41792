/* SPDX-License-Identifier: GPL-2.0 */

/*
 * The confidence interval that belongs to the rank-sum test of Mann and Whitney: of the differences
 * between each boot after and each before, so many are dropped at either end as chance allows. It
 * assumes no shape of the noise, and a freak boot moves it little.
 */

#include "analysis/shift.h"

#include <math.h>

/* With more on both sides, the normal distribution is close, and errs towards a wider interval. */
#define MAX_EXACT 30
/* Which leaves SIGNIFICANCE in its tail. */
#define NORMAL_QUANTILE 2.5758293

const char *shift_outcome_name(ShiftOutcome outcome)
{
	static const char *const names[] = { "too_few", "noise", "faster", "slower" };

	return names[outcome];
}

/*
 * The greatest k for which chance has fewer than k pairs out of order no more often than SIGNIFICANCE.
 * The orders with u such pairs number the coefficient of q^u in the Gaussian binomial coefficient.
 */
static int find_rank(size_t few, size_t many)
{
	size_t half = few * many / 2, rank = 0;
	CLEANUP(freep) double *orders = NULL;
	double all = 1, tail = 0;

	if (few > MAX_EXACT)
		return (int)((double)(few * many + 1) / 2 -
			     NORMAL_QUANTILE * sqrt((double)(few * many * (few + many + 1)) / 12));

	orders = calloc(half + 1, sizeof(*orders));
	if (!orders)
		return -ENOMEM;

	orders[0] = 1;
	for (size_t i = 1; i <= few; i++) {
		for (size_t u = half; u >= many + i; u--)
			orders[u] -= orders[u - many - i];
		for (size_t u = i; u <= half; u++)
			orders[u] += orders[u - i];
		all = all * (double)(many + i) / (double)i;
	}

	while (rank < half && (tail += orders[rank]) <= SIGNIFICANCE * all)
		rank++;
	return (int)rank;
}

static int compare_times(const void *a, const void *b)
{
	return COMPARE(*(const int64_t *)a, *(const int64_t *)b);
}

int shift_find(Numbers before, Numbers after, Shift *out)
{
	int rank = find_rank(MIN(before.n, after.n), MAX(before.n, after.n));
	CLEANUP(freep) int64_t *differences = NULL;
	size_t n = 0;

	*out = (Shift){ SHIFT_TOO_FEW, UNKNOWN, UNKNOWN };
	if (rank <= 0)
		return rank;

	differences = calloc(before.n * after.n + 1, sizeof(*differences));
	if (!differences)
		return -ENOMEM;

	FOR_EACH(old, before)
		FOR_EACH(new, after)
			differences[n++] = *new - *old;
	qsort(differences, n, sizeof(*differences), compare_times);

	out->low = differences[rank - 1];
	out->high = differences[n - rank];
	out->outcome = out->high < 0 ? SHIFT_FASTER : out->low > 0 ? SHIFT_SLOWER : SHIFT_NOISE;
	return 0;
}
