/* SPDX-License-Identifier: GPL-2.0 */

/*
 * Fits shapes to a time's course, by least squares: a ramp that begins at any boot, and one or two
 * steps. A time has drifted if a ramp fits best. Otherwise it has been slow since its first step up.
 */

#include <math.h>

#include "analysis/course.h"

/* In parameters, as the Bayesian information criterion counts them. Its place counts double. */
#define SECOND_STEP_COST 3
/* The first of two steps is none unless its boots have this score. */
#define FIRST_STEP_SCORE 2.5

typedef struct Curve {
	double values[MAX_BOOTS]; /* about their mean, and with squares that add up to 1 */
	double sums[MAX_BOOTS + 1]; /* of those before */
	size_t n;
} Curve;

typedef struct Fit {
	size_t first, second; /* the first value that has risen, and the first of a second step */
	double share; /* of the scatter, which it explains */
} Fit;

static void curve_init(Curve *curve, const double *values, size_t n)
{
	double mean = 0, squares = 0;

	for (size_t i = 0; i < n; i++)
		mean += values[i] / (double)n;
	for (size_t i = 0; i < n; i++)
		squares += (values[i] - mean) * (values[i] - mean);

	*curve = (Curve){ .n = n };
	for (size_t i = 0; i < n && squares > 0; i++) {
		curve->values[i] = (values[i] - mean) / sqrt(squares);
		curve->sums[i + 1] = curve->sums[i] + curve->values[i];
	}
}

static void keep_better(Fit *best, Fit fit)
{
	if (fit.share > best->share)
		*best = fit;
}

/* The ramp is 1, 2, 3 and so on from its first value. */
static Fit fit_ramp(const Curve *curve)
{
	double sum = 0, squares = 0, products = 0;
	Fit best = {};

	for (size_t i = curve->n; i-- > 1;) {
		double k = (double)(curve->n - i);

		sum += k;
		squares += k * k;
		products -= curve->sums[i];
		keep_better(&best, (Fit){ i, i,
					  products * fabs(products) /
						  (squares - sum * sum / (double)curve->n) });
	}

	return best;
}

static double mean_of(const Curve *curve, size_t first, size_t end)
{
	return (curve->sums[end] - curve->sums[first]) / (double)(end - first);
}

static double share_of(const Curve *curve, size_t first, size_t end)
{
	return first < end ? pow(mean_of(curve, first, end), 2) * (double)(end - first) : 0;
}

/* The steps are at `a` and `b`, which are the same for one. */
static Fit fit_steps_at(const Curve *curve, size_t a, size_t b)
{
	double before = mean_of(curve, 0, a), after = mean_of(curve, b, curve->n);
	double left =
		1 - share_of(curve, 0, a) - share_of(curve, a, b) - share_of(curve, b, curve->n);
	double n = (double)curve->n;

	/* A second step can always follow some of the noise, so it has to earn its place. */
	if (a < b)
		left *= pow(n, SECOND_STEP_COST / n);

	return (Fit){ a, b, after > before ? 1 - left : 0 };
}

static Fit fit_steps(const Curve *curve)
{
	Fit best = {};

	for (size_t a = 1; a < curve->n; a++)
		for (size_t b = a; b < curve->n; b += b == a ? SHORTEST_RUN : 1)
			keep_better(&best, fit_steps_at(curve, a, b));

	return best;
}

Onset course_onset(const Course *c, const Choice *choice, uint32_t owner, Measure measure)
{
	size_t start = course_is_slow(c) ? choice_first(&c->opening) : MAX_BOOTS;
	double times[MAX_BOOTS], scores[MAX_BOOTS];
	Spread spread = scores_choose(c->metrics, owner, measure, choice, scores);
	size_t boots[MAX_BOOTS], n = 0;
	Fit ramp = {}, steps = {};
	bool has_begun = false;

	/* The boots of regressions that have ended are left out, as are those that this one missed. */
	for (size_t boot = choice->boots[0]; boot < c->metrics->sizes.boots; boot++) {
		has_begun |= boot >= start && !c->lucky[boot];
		boots[n] = boot;
		times[n] = scores_paced(c->metrics, owner, measure, boot);
		scores[n] = spread_distance(spread, times[n]);
		n += !isnan(scores[n]) &&
		     (!c->slow[boot] || (boot >= start && !(c->lucky[boot] && has_begun)));
	}

	/* A time may grow by so much a boot, or by so many percent. */
	for (int is_log = 0; is_log < 2 && n > 1; is_log++) {
		Curve curve;

		curve_init(&curve, is_log ? scores : times, n);
		keep_better(&ramp, fit_ramp(&curve));
		keep_better(&steps, fit_steps(&curve));
	}

	if (ramp.share > steps.share)
		return (Onset){ boots[ramp.first], true };

	if (steps.share == 0)
		return (Onset){ choice_first(choice), false };
	if (median(scores + steps.first, steps.second - steps.first) >= FIRST_STEP_SCORE)
		return (Onset){ boots[steps.first], false };

	return (Onset){ boots[steps.second], false };
}
