/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/evidence.h"

#include <math.h>

/* A run must have this score, unless it is plainly or grossly slow. */
#define RUN_SCORE 2.5
/* A score that real boots hardly ever have three times in a row by chance. */
#define CLEAR_SCORE 7
/* A rise is small if it is less than both of these. Short times spike often, and far. */
#define SMALL_NS 100e6
#define SMALL_SHARE 0.005 /* of the boot */

#define STRICT_LEVEL 0.0002
/* Where the boots are too few for that, the run must beat every other choice of so many. */
#define FEWEST_CHOICES 1000
/* Slow in every second boot of 24, and in none of the 20 before, just reaches this. */
#define FITFUL_LEVEL 0.00015
#define DOUBT_LEVEL 0.02

/* A centre is never below a time's lowest value, so one that is close to that never has a score. */
static void add_series(Examiner *e, uint32_t owner, Measure measure)
{
	const Metrics *m = e->metrics;
	double paced[MAX_BOOTS], lowest = INFINITY, bar;
	uint16_t n_high[MAX_BOOTS + 1];
	size_t n = m->sizes.boots;

	for (size_t boot = 0; boot < n; boot++) {
		paced[boot] = scores_paced(m, owner, measure, boot);
		lowest = paced[boot] < lowest ? paced[boot] : lowest;
	}

	/* Less a nanosecond, for rounding. */
	bar = lowest + spread_least_rise(lowest) - 1;
	n_high[0] = 0;
	for (size_t boot = 0; boot < n; boot++)
		n_high[boot + 1] = n_high[boot] + (paced[boot] >= bar);
	if (n_high[n] == 0)
		return;

	buffer_put(&e->series, &(Rise){ .owner = owner, .measure = measure }, sizeof(Rise));
	buffer_put(&e->paced, paced, n * sizeof(*paced));
	buffer_put(&e->n_high, n_high, (n + 1) * sizeof(*n_high));
}

int examiner_init(Examiner *e, const Metrics *m)
{
	*e = (Examiner){ .metrics = m };
	for (uint32_t id = 0; id < m->owners.n; id++)
		for (Measure measure = 0; measure < N_TESTED; measure++)
			if (scores_apply(m, id, measure))
				add_series(e, id, measure);

	buffer_extend(&e->p_values, (e->series.size / sizeof(Rise) + 1) * sizeof(double));
	return e->series.error ?: e->paced.error ?: e->n_high.error ?: e->p_values.error;
}

void examiner_clear(Examiner *e)
{
	buffer_clear(&e->series);
	buffer_clear(&e->paced);
	buffer_clear(&e->n_high);
	buffer_clear(&e->weights);
	buffer_clear(&e->p_values);
}

/* Whether enough candidates are above two thirds of the baseline. It spares most times their scores. */
static bool is_above_most(const double *paced, const Choice *choice)
{
	Sizes sizes = choice->sizes;
	size_t n_spare = sizes_candidates(sizes) - sizes.n_needed;

	for (size_t i = sizes.boots; i-- > sizes.baseline;) {
		double value = isnan(paced[choice->boots[i]]) ? -INFINITY : paced[choice->boots[i]];
		size_t n_above = 0;

		for (size_t k = 0; k < sizes.baseline && 3 * n_above <= sizes.baseline; k++)
			n_above += paced[choice->boots[k]] >= value;
		if (3 * n_above > sizes.baseline && n_spare-- == 0)
			return false;
	}

	return true;
}

/* The candidates are a run of boots. */
static inline bool may_stand_out(const Examiner *e, size_t series, const Choice *choice)
{
	size_t n = e->metrics->sizes.boots, first = choice_first(choice);
	const uint16_t *n_high = (const uint16_t *)e->n_high.data + series * (n + 1) + first;

	return (size_t)(n_high[sizes_candidates(choice->sizes)] - *n_high) >=
		       choice->sizes.n_needed &&
	       is_above_most((const double *)e->paced.data + series * n, choice);
}

static bool is_worth_a_test(const Rise *rise, double score, Sizes sizes, double length)
{
	bool is_gross = scores_is_gross(rise->measure, rise->spread, score, length);
	bool is_large = is_gross || scores_is_plain(rise->spread, score, length);

	if (sizes.baseline < MIN_BASELINE)
		return is_gross;

	return sizes_is_fitful(sizes) ? is_large && score >= RUN_SCORE :
					is_large || score >= RUN_SCORE;
}

/* Half the run's score, or more if the baseline itself goes that high more than once. */
static double bar_of(const double *scores, Sizes sizes, double score)
{
	double highest = 0, second = 0;

	for (size_t i = 0; i < sizes.baseline; i++) {
		second = fmax(second, fmin(highest, scores[i]));
		highest = fmax(highest, scores[i]);
	}

	return fmin(fmax(score / 2, second), score);
}

/* Gives the series its score and its weight, if the candidates stand out in it. */
static bool stands_out(const Metrics *m, const Choice *choice, double length, Rise *series)
{
	double values[MAX_BOOTS], score;

	series->spread = scores_choose(m, series->owner, series->measure, choice, values);
	score = candidates_score(values, choice->sizes);
	if (!is_worth_a_test(series, score, choice->sizes, length))
		return false;

	series->score = score;
	series->bar = scores_is_plain(series->spread, score, length) ?
			      score / 2 :
			      bar_of(values, choice->sizes, score);
	series->own_p = scores_among_known(m, series->owner, series->spread, choice->sizes,
					   own_p_value(values, choice->sizes));
	series->weight = scores_weigh(series->measure, series->spread, score, length);
	return true;
}

/*
 * The p-value that opens a regression. A history is tested again at each boot, and in several ways,
 * so SIGNIFICANCE would raise too many false alarms. It is enough for one that is open to go on.
 */
static double level_for(const Rise *rise, Sizes sizes, double length, bool is_open)
{
	double least = least_p_value(sizes);

	if (is_open)
		return SIGNIFICANCE;
	if (sizes_is_fitful(sizes))
		return FITFUL_LEVEL;
	if (spread_rise(rise->spread, rise->score) < fmin(SMALL_NS, SMALL_SHARE * length))
		return STRICT_LEVEL / 2;
	/* So short a baseline is met only once in a history. */
	if (rise->score >= CLEAR_SCORE || sizes.baseline < MIN_BASELINE)
		return SIGNIFICANCE;

	/* The baseline has boots as slow, and so the run may only be the slowest of their kind. */
	if (rise->score < RUN_SCORE)
		return STRICT_LEVEL / 2;

	return least * FEWEST_CHOICES <= 1 ? fmax(1.5 * least, STRICT_LEVEL) : 0;
}

/* Weights below `least` cannot change a p-value that is asked for, and would slow the test down. */
static int test(Examiner *e, const Choice *choice, double length, double least)
{
	size_t n = e->series.size / sizeof(Rise), width = choice->sizes.boots;
	const Rise *series = (const Rise *)e->series.data;
	double *weights;

	e->weights.size = 0;
	weights = buffer_extend(&e->weights, n * width * sizeof(*weights));
	if (!weights)
		return -ENOMEM;

	for (size_t i = 0; i < n; i++) {
		double *row = weights + i * width;
		Spread spread =
			scores_choose(e->metrics, series[i].owner, series[i].measure, choice, row);

		for (size_t boot = 0; boot < width; boot++) {
			double weight = scores_weigh(series[i].measure, spread, row[boot], length);

			row[boot] = weight < least ? 0 : weight;
		}
	}

	return permutation_test(weights, n, choice->sizes, (double *)e->p_values.data);
}

int examiner_examine(Examiner *e, const Choice *choice, bool is_open, Evidence *out)
{
	const double *p_values = (const double *)e->p_values.data;
	double least = INFINITY, length = 0;
	size_t n = e->series.size / sizeof(Rise);
	Rise *series = (Rise *)e->series.data;
	bool is_fitful = sizes_is_fitful(choice->sizes);

	*out = (Evidence){};
	if (choice->sizes.baseline < MIN_RUN_BASELINE)
		return 0;

	for (Rise *rise = series; rise < series + n; rise++) {
		rise->score = rise->weight = 0;
		if (!may_stand_out(e, rise - series, choice))
			continue;

		length = length > 0 ? length : choice_length(e->metrics, choice);
		if (!stands_out(e->metrics, choice, length, rise))
			continue;

		if (scores_is_plain(rise->spread, rise->score, length) ||
		    (scores_is_gross(rise->measure, rise->spread, rise->score, length) &&
		     rise->own_p <= DOUBT_LEVEL))
			out->is_doubtful = true;
		if (rise->own_p <= level_for(rise, choice->sizes, length, is_open))
			least = fmin(least, rise->weight);
	}
	if (isinf(least))
		return 0;

	/* Few times are ever plainly slow, and drawing choices is too coarse for that level. */
	if (!is_fitful && test(e, choice, length, least) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < n; i++)
		if (series[i].weight > out->rise.weight &&
		    (is_fitful ? series[i].own_p :
				 scores_among_known(e->metrics, series[i].owner, series[i].spread,
						    choice->sizes, p_values[i])) <=
			    level_for(&series[i], choice->sizes, length, is_open))
			out->rise = series[i];

	return 0;
}
