/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/statistics.h"

#include <math.h>

/* Added before taking logarithms, so that a rise from zero is finite. */
#define OFFSET_NS 10e6
#define MIN_RISE_NS 10e6
#define MIN_RISE 0.05
#define MIN_SCALE 0.02
/* In a normal distribution, in standard deviations. */
#define MAD_OF_NORMAL 0.6745
#define PERCENTILE_95_OF_NORMAL 1.6449

/* With more choices of candidates than this, so many are drawn at random. */
#define MAX_CHOICES 20000

/* Returns how many are known. */
static size_t copy_known(const double *values, size_t n, double out[MAX_BOOTS])
{
	size_t known = 0;

	for (size_t i = 0; i < MIN(n, (size_t)MAX_BOOTS); i++)
		if (!isnan(values[i]))
			out[known++] = values[i];

	return known;
}

/*
 * Returns the value that a sort would put at `k`, and leaves it there, with none higher before it.
 * This is Hoare's selection: a check takes thousands of medians, and sorting was most of its time.
 */
static double select_nth(double *values, size_t n, size_t k)
{
	for (ssize_t low = 0, high = (ssize_t)n - 1; low < high;) {
		double pivot = values[k];
		ssize_t i = low, j = high;

		while (i <= j) {
			double swapped;

			/* NOLINTBEGIN(clang-analyzer-core.Undefined*): the pivot stops both in range. */
			while (values[i] < pivot)
				i++;
			while (values[j] > pivot)
				j--;
			/* NOLINTEND(clang-analyzer-core.Undefined*) */
			if (i > j)
				break;

			swapped = values[i];
			values[i++] = values[j];
			values[j--] = swapped;
		}

		low = j < (ssize_t)k ? i : low;
		high = (ssize_t)k < i ? j : high;
	}

	return values[k];
}

/* The two in the middle of the lowest `n`, which are the same if that is odd. */
static void select_middle(double *values, size_t n_all, size_t n, double *low, double *high)
{
	*high = select_nth(values, n_all, n / 2);
	*low = n % 2 ? *high : -INFINITY;
	for (size_t i = 0; i < n / 2 && n % 2 == 0; i++)
		*low = MAX(*low, values[i]);
}

static double middle(double *values, size_t n)
{
	double low = NAN, high = NAN;

	if (n > 0)
		select_middle(values, n, n, &low, &high);
	return (low + high) / 2;
}

double median(const double *values, size_t n)
{
	double copy[MAX_BOOTS];

	return middle(copy, copy_known(values, n, copy));
}

/* If the candidates are slower, the baseline is the lowest values. So those say what is usual. */
static size_t count_usual(size_t n_known, Sizes sizes)
{
	return n_known > sizes_candidates(sizes) + sizes.baseline / 2 ?
		       n_known - sizes_candidates(sizes) :
		       0;
}

static double time_of(double logarithm)
{
	return fmax(exp(logarithm) - OFFSET_NS, 0);
}

double spread_centre(const double *series, Sizes sizes)
{
	double values[MAX_BOOTS], low, high;
	size_t n_known = copy_known(series, sizes.boots, values), n = count_usual(n_known, sizes);

	if (n == 0)
		return NAN;

	select_middle(values, n_known, n, &low, &high);
	return time_of((log(low + OFFSET_NS) + log(high + OFFSET_NS)) / 2);
}

Spread spread_of(const double *series, Sizes sizes)
{
	double logs[MAX_BOOTS], centre, tail, core;
	size_t n_known = copy_known(series, sizes.boots, logs), n = count_usual(n_known, sizes);

	if (n == 0)
		return (Spread){ NAN, NAN, NAN, 0 };

	select_nth(logs, n_known, n - 1);
	for (size_t i = 0; i < n; i++)
		logs[i] = log(logs[i] + OFFSET_NS);
	centre = middle(logs, n);

	/* Something that is slow in one boot of four has a small MAD, but is not steady. */
	tail = (select_nth(logs, n, (n - 1) * 19 / 20) - centre) / PERCENTILE_95_OF_NORMAL;
	for (size_t i = 0; i < n; i++)
		logs[i] = fabs(logs[i] - centre);

	core = fmax(median(logs, n) / MAD_OF_NORMAL, MIN_SCALE);
	return (Spread){ time_of(centre), fmax(core, tail), core, sizes.boots - n_known };
}

double spread_least_rise(double centre)
{
	return MAX(MIN_RISE_NS, MIN_RISE * centre);
}

double spread_distance(Spread spread, double value)
{
	return log((value + OFFSET_NS) / (spread.centre + OFFSET_NS)) / spread.scale;
}

double spread_score(Spread spread, double value)
{
	if (!(value - spread.centre >= spread_least_rise(spread.centre)))
		return 0;

	return spread_distance(spread, value);
}

double spread_value(Spread spread, double score)
{
	return (spread.centre + OFFSET_NS) * exp(score * spread.scale) - OFFSET_NS;
}

/* How many of the candidates may be as fast as ever. */
static size_t count_spared(Sizes sizes)
{
	return sizes.n_needed > 0 ? sizes_candidates(sizes) - sizes.n_needed :
				    (sizes_candidates(sizes) - 1) / 4;
}

static double score_of_choice(const double *scores, const uint16_t *chosen, Sizes sizes)
{
	size_t k = sizes_candidates(sizes);
	double values[MAX_BOOTS], least = INFINITY;

	for (size_t i = 0; i < k; i++) {
		values[i] = scores[chosen[i]];
		least = MIN(least, values[i]);
	}
	if (count_spared(sizes) == 0)
		return least;

	return select_nth(values, k, count_spared(sizes));
}

/* Whether score_of_choice() is above `bar`, which is mostly clear after a boot or two. */
static bool choice_is_above(const double *scores, const uint16_t *chosen, Sizes sizes, double bar)
{
	for (size_t i = 0, n_below = 0; i < sizes_candidates(sizes); i++)
		if (!(scores[chosen[i]] > bar) && n_below++ == count_spared(sizes))
			return false;

	return true;
}

double candidates_score(const double *scores, Sizes sizes)
{
	uint16_t chosen[MAX_BOOTS];

	for (size_t i = 0; i < sizes_candidates(sizes); i++)
		chosen[i] = sizes.baseline + i;

	return score_of_choice(scores, chosen, sizes);
}

static double binomial(size_t n, size_t k)
{
	double ways = k <= n;

	for (size_t i = 1; i <= k && k <= n; i++)
		ways = ways * (double)(n - k + i) / (double)i;

	return ways;
}

static double count_choices(Sizes sizes)
{
	return binomial(sizes.boots, sizes_candidates(sizes));
}

double own_p_value(const double *scores, Sizes sizes)
{
	size_t k = sizes_candidates(sizes), n_high = 0;
	double score = candidates_score(scores, sizes), ways = 0;

	for (size_t boot = 0; boot < sizes.boots; boot++)
		n_high += scores[boot] >= score;
	for (size_t n = k - count_spared(sizes); n <= k; n++)
		ways += binomial(n_high, n) * binomial(sizes.boots - n_high, k - n);

	return ways / count_choices(sizes);
}

double least_p_value(Sizes sizes)
{
	return 1 / fmin(count_choices(sizes), MAX_CHOICES);
}

/* The first `k` of `boots`, which rise, become the next such choice. */
static void next_choice(uint16_t *boots, size_t k, size_t n)
{
	size_t i = k;

	while (i > 1 && boots[i - 1] == n - k + i - 1)
		i--;
	for (boots[i - 1]++; i < k; i++)
		boots[i] = boots[i - 1] + 1;
}

/* The same in every run, so that the same records always get the same verdict. */
static void random_choice(uint16_t *boots, size_t k, size_t n, unsigned short seed[3])
{
	for (size_t i = 0; i < k && i < n; i++) {
		size_t other = i + nrand48(seed) % (n - i);
		uint16_t boot = boots[other];

		boots[other] = boots[i];
		boots[i] = boot;
	}
}

/* Most series have too few boots with a score for any choice to have one. */
static size_t find_scoring(const double *scores, size_t n, Sizes sizes, const double **out)
{
	size_t k = sizes_candidates(sizes), found = 0;

	for (const double *series = scores; series < scores + n * sizes.boots;
	     series += sizes.boots) {
		size_t scoring = 0;

		for (size_t boot = 0; boot < sizes.boots; boot++)
			scoring += series[boot] > 0;
		if (scoring >= k - count_spared(sizes))
			out[found++] = series;
	}

	return found;
}

int permutation_highest(const double *scores, size_t n, Sizes sizes, double **out)
{
	bool all = count_choices(sizes) <= MAX_CHOICES;
	size_t n_choices = all ? (size_t)round(count_choices(sizes)) : MAX_CHOICES;
	CLEANUP(freep) const double **scoring = calloc(n + 1, sizeof(*scoring));
	CLEANUP(freep) double *highest = calloc(n_choices, sizeof(*highest));
	size_t k = sizes_candidates(sizes), n_scoring;
	unsigned short seed[3] = { 1, 2, 3 };
	uint16_t boots[MAX_BOOTS] = {};

	if (!scoring || !highest)
		return -ENOMEM;
	n_scoring = find_scoring(scores, n, sizes, scoring);

	/* A random sample begins with the real candidates, which count as one of the choices. */
	for (size_t i = 0; i < sizes.boots; i++)
		boots[i] = all ? i : sizes.boots - 1 - i;

	for (size_t choice = 0; choice < n_choices && n_scoring > 0; choice++) {
		for (size_t i = 0; i < n_scoring; i++)
			if (choice_is_above(scoring[i], boots, sizes, highest[choice]))
				highest[choice] = score_of_choice(scoring[i], boots, sizes);

		if (all)
			next_choice(boots, k, sizes.boots);
		else
			random_choice(boots, k, sizes.boots, seed);
	}

	*out = TAKE_PTR(highest);
	return (int)n_choices;
}

int permutation_test(const double *scores, size_t n, Sizes sizes, double *p_values)
{
	CLEANUP(freep) double *highest = NULL;
	int r = permutation_highest(scores, n, sizes, &highest);
	size_t n_choices = r;

	if (r < 0)
		return r;

	for (size_t i = 0; i < n; i++) {
		double score = candidates_score(scores + i * sizes.boots, sizes);
		size_t as_high = score > 0 ? 0 : n_choices;

		for (size_t choice = 0; score > 0 && choice < n_choices; choice++)
			as_high += highest[choice] >= score;
		p_values[i] = (double)as_high / (double)n_choices;
	}

	return 0;
}

static int compare_falling(const void *a, const void *b)
{
	return COMPARE(*(const double *)b, *(const double *)a);
}

void sort_falling(double *values, size_t n)
{
	qsort(values, n, sizeof(*values), compare_falling);
}

/* The highest score of one family in each choice, and the same from the highest down to a last 0. */
typedef struct Ranking {
	double *highest, *sorted;
	size_t n;
} Ranking;

static void ranking_clear(Ranking *r)
{
	free(r->highest);
	free(r->sorted);
}

static int rank_family(const double *scores, const bool *families, bool family, size_t n,
		       Sizes sizes, Ranking *out)
{
	CLEANUP(freep) double *own = calloc(n * sizes.boots + 1, sizeof(*own));
	size_t n_own = 0;
	int r;

	if (!own)
		return -ENOMEM;

	for (size_t i = 0; i < n; i++)
		if (families[i] == family)
			memcpy(own + n_own++ * sizes.boots, scores + i * sizes.boots,
			       sizes.boots * sizeof(*own));

	r = permutation_highest(own, n_own, sizes, &out->highest);
	if (r < 0)
		return r;

	out->n = r;
	out->sorted = calloc(out->n + 1, sizeof(*out->sorted));
	if (!out->sorted)
		return -ENOMEM;

	memcpy(out->sorted, out->highest, out->n * sizeof(*out->sorted));
	sort_falling(out->sorted, out->n);
	return 0;
}

static double share_ranked_as_high(double score, const Ranking *own, const Ranking *other)
{
	size_t rank = 1, as_high = 0;

	while (rank < own->n && own->sorted[rank] >= score)
		rank++;

	for (size_t choice = 0; choice < own->n; choice++) {
		double rival = other->highest[choice];

		as_high += own->highest[choice] >= score || rival > other->sorted[rank - 1] ||
			   (rival > other->sorted[rank] && rival >= score);
	}

	return (double)as_high / (double)own->n;
}

int permutation_test_by_rank(const double *scores, const bool *families, size_t n, Sizes sizes,
			     double *p_values)
{
	CLEANUP(ranking_clear) Ranking first = {}, second = {};
	int r = rank_family(scores, families, false, n, sizes, &first);

	r = r ?: rank_family(scores, families, true, n, sizes, &second);
	for (size_t i = 0; i < n && r == 0; i++) {
		double score = candidates_score(scores + i * sizes.boots, sizes);

		p_values[i] = score > 0 ?
				      share_ranked_as_high(score, families[i] ? &second : &first,
							   families[i] ? &first : &second) :
				      1;
	}

	return r;
}
