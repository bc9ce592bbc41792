/* SPDX-License-Identifier: GPL-2.0 */
#include "check/course.h"

#include <math.h>

/* A rise is small if it is less than both of these. Short times spike often, and far. */
#define SMALL_NS 100e6
#define SMALL_SHARE 0.005 /* of the boot */
/* All boots of a run must have this score, unless they are plainly slow. */
#define RUN_SCORE 2.5
/* A score that real boots hardly ever have three times in a row by chance. */
#define CLEAR_SCORE 7

/* A regression has ended after so many good boots. One may be luck. */
#define BOOTS_TO_END 2

typedef struct Follower {
	Course *course;
	Buffer series; /* of Rise: those that are ever long enough to matter */
	double *scores, *p_values; /* by series */
	double length; /* of a usual boot */
} Follower;

/* What a choice shows. */
typedef struct Evidence {
	Rise certain, significant;
	bool is_plain;
} Evidence;

static void follower_clear(Follower *f)
{
	buffer_clear(&f->series);
	free(f->scores);
	free(f->p_values);
}

static void add_range(Choice *choice, size_t first, size_t end)
{
	while (first < end)
		choice->boots[choice->sizes.boots++] = first++;
}

static void choose_recent(const Course *c, size_t end, Choice *out)
{
	size_t first = end;

	for (size_t n = 0; first > 0 && n < c->baseline_boots;)
		n += !c->slow[--first];

	out->sizes = (Sizes){};
	for (; first < end; first++)
		add_range(out, first, first + !c->slow[first]);
	out->sizes.baseline = out->sizes.boots;
}

static void choose_reference(const Course *c, size_t end, Choice *out)
{
	out->sizes = (Sizes){};
	for (size_t boot = 0; boot < end && out->sizes.boots < REFERENCE_BOOTS; boot++)
		add_range(out, boot, boot + !c->slow[boot]);
	out->sizes.baseline = out->sizes.boots;
}

static void choose(const Course *c, bool from_reference, size_t first, size_t end, Choice *out)
{
	(from_reference ? choose_reference : choose_recent)(c, first, out);
	add_range(out, first, end);
	out->sizes.is_run = true;
}

void course_choose(const Course *c, size_t first, Choice *out)
{
	choose(c, course_is_slow(c) && c->is_from_reference, first, c->metrics->sizes.boots, out);
	out->sizes.is_run = false;
}

void course_choose_run(const Course *c, size_t n, Choice *out)
{
	size_t end = c->metrics->sizes.boots, first = end;

	if (!course_is_slow(c)) {
		choose(c, false, end - n, end, out);
		return;
	}

	while (first > c->start && n > 0)
		n -= !c->lucky[--first];

	choose(c, c->is_from_reference, c->start, c->start, out);
	for (; first < end; first++)
		add_range(out, first, first + !c->lucky[first]);
}

void course_choose_recent(const Course *c, Choice *out)
{
	choose_recent(c, c->metrics->sizes.boots, out);
}

void course_choose_reference(const Course *c, Choice *out)
{
	choose_reference(c, c->metrics->sizes.boots, out);
}

/* Spares most series the sorting that a score takes. */
static bool is_above_most(const double *paced, Sizes sizes, double value)
{
	size_t n_above = 0;

	for (size_t i = 0; i < sizes.baseline; i++)
		n_above += paced[i] >= value;

	return !isnan(value) && 3 * n_above <= sizes.baseline;
}

/* Gives the series its score, if the candidates stand out in it. */
static bool stands_out(const Follower *f, const Choice *choice, Rise *series, double *scores)
{
	const Metrics *m = f->course->metrics;
	Sizes sizes = choice->sizes;
	double paced[MAX_BOOTS], score;

	series->score = 0;
	for (size_t i = 0; i < sizes.boots; i++)
		paced[i] = scores_paced(m, series->owner, series->measure, choice->boots[i]);
	if (!is_above_most(paced, sizes, candidates_score(paced, sizes)))
		return false;

	series->spread = scores_choose(m, series->owner, series->measure, choice, scores);
	score = candidates_score(scores, sizes);
	if (score >= RUN_SCORE || scores_is_plain(series->spread, score, f->length))
		series->score = score;

	return series->score > 0;
}

/*
 * The p-value that opens a regression. A history is tested again at each boot, and in several ways,
 * so SIGNIFICANCE alone would raise too many false alarms.
 */
static double level_for(const Follower *f, const Rise *rise)
{
	double size = spread_value(rise->spread, rise->score) - rise->spread.centre;

	if (size < fmin(SMALL_NS, SMALL_SHARE * f->length))
		return SIGNIFICANCE / 50;
	if (rise->score < CLEAR_SCORE && !scores_is_plain(rise->spread, rise->score, f->length))
		return SIGNIFICANCE / 10;

	return SIGNIFICANCE;
}

static void keep_highest(Rise *highest, const Rise *rise)
{
	if (rise->score > highest->score)
		*highest = *rise;
}

static int examine(Follower *f, const Choice *choice, Evidence *out)
{
	size_t n = f->series.size / sizeof(Rise), width = choice->sizes.boots;
	Rise *series = (Rise *)f->series.data;
	double least = INFINITY;

	*out = (Evidence){};
	for (size_t i = 0; i < n && choice->sizes.baseline >= MIN_BASELINE; i++)
		if (stands_out(f, choice, &series[i], f->scores))
			least = fmin(least, series[i].score);
	if (isinf(least))
		return 0;

	/* Lower scores cannot change a p-value that is asked for, and would slow the test down. */
	for (size_t i = 0; i < n; i++) {
		double *scores = f->scores + i * width;

		scores_choose(f->course->metrics, series[i].owner, series[i].measure, choice,
			      scores);
		for (size_t boot = 0; boot < width; boot++)
			scores[boot] = scores[boot] < least ? 0 : scores[boot];
	}
	if (permutation_test(f->scores, n, choice->sizes, f->p_values) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < n; i++) {
		if (scores_is_plain(series[i].spread, series[i].score, f->length))
			out->is_plain = true;
		if (f->p_values[i] <= SIGNIFICANCE)
			keep_highest(&out->significant, &series[i]);
		if (f->p_values[i] <= level_for(f, &series[i]))
			keep_highest(&out->certain, &series[i]);
	}

	return 0;
}

static void mark_slow(Course *c, size_t end)
{
	for (size_t boot = c->start; boot < end; boot++)
		c->slow[boot] = true;
}

/* Whether the boot is as slow as those before it, or the last three are slow in some other way. */
static int go_on(Follower *f, size_t boot)
{
	Course *c = f->course;
	Evidence evidence;
	Choice choice;
	int r;

	if (scores_at(c->metrics, c->rise.owner, c->rise.measure, c->rise.spread, boot) >=
	    c->rise.score / 2) {
		mark_slow(c, boot + 1);
		return 0;
	}

	choose(c, c->is_from_reference, boot + 1 - SHORTEST_RUN, boot + 1, &choice);
	r = examine(f, &choice, &evidence);
	if (evidence.significant.score > 0) {
		c->rise = evidence.significant;
		mark_slow(c, boot + 1);
		memset(c->lucky + boot + 1 - SHORTEST_RUN, 0, SHORTEST_RUN * sizeof(*c->lucky));
		return 0;
	}

	c->lucky[boot] = true;
	if (!c->slow[boot + 1 - BOOTS_TO_END])
		c->rise = (Rise){};
	return r;
}

static int try_run(Follower *f, bool from_reference, size_t n, size_t end)
{
	Course *c = f->course;
	Evidence evidence;
	Choice choice;
	int r;

	if (c->rise.score > 0 || n > end)
		return 0;
	/* Or else the boots after the gap could take the last of the reference with them. */
	if (end - n < MIN(c->first_gap, (size_t)REFERENCE_BOOTS) && end > c->first_gap)
		return 0;

	choose(c, from_reference, end - n, end, &choice);
	r = examine(f, &choice, &evidence);
	if (evidence.certain.score > 0) {
		c->rise = evidence.certain;
		c->start = end - n;
		c->is_from_reference = from_reference;
		memset(c->lucky + c->start, 0, n * sizeof(*c->lucky));
		mark_slow(c, end);
	} else if (evidence.is_plain && !from_reference && c->n_doubtful == 0) {
		c->n_doubtful = n;
	}

	return r;
}

static int follow_boot(Follower *f, size_t boot)
{
	int r = f->course->rise.score > 0 ? go_on(f, boot) : 0;

	f->course->n_doubtful = 0;
	for (size_t n = SHORTEST_RUN; n <= LONGEST_RUN && r == 0; n++)
		r = try_run(f, false, n, boot + 1);

	return r ?: try_run(f, true, LONGEST_RUN, boot + 1);
}

int course_follow(Course *c, const Metrics *m, size_t baseline_boots, size_t first_gap)
{
	CLEANUP(follower_clear) Follower f = { .course = c, .length = metrics_length(m) };
	size_t n;
	int r = 0;

	*c = (Course){ .metrics = m,
		       .baseline_boots = MIN(baseline_boots, MAX_SIDE),
		       .first_gap = first_gap };
	for (uint32_t id = 0; id < m->owners.n; id++)
		for (Measure measure = 0; measure < N_TESTED; measure++)
			if (scores_apply(m, id, measure))
				buffer_put(&f.series, &(Rise){ .owner = id, .measure = measure },
					   sizeof(Rise));

	n = f.series.size / sizeof(Rise) + 1;
	f.scores = calloc(n * (c->baseline_boots + REFERENCE_BOOTS + LONGEST_RUN), sizeof(double));
	f.p_values = calloc(n, sizeof(double));
	if (f.series.error || !f.scores || !f.p_values)
		return -ENOMEM;

	for (size_t boot = 0; boot < m->sizes.boots && r == 0; boot++)
		r = follow_boot(&f, boot);

	return r;
}

/* The sums that fit a shape to the rises: a step has the weight 1, and a ramp 1, 2, 3 and so on. */
typedef struct Fit {
	double weights, squares, products;
} Fit;

/* How much of the rises' scatter the shape explains, if it goes up. */
static double gain_of(Fit fit, double mean, size_t n)
{
	return (fit.products - fit.weights * mean) /
	       sqrt(fit.squares - fit.weights * fit.weights / (double)n);
}

/*
 * Of a step and a ramp that begin at any boot, this takes the one that leaves the least squared
 * error. The boots of regressions that have ended are left out.
 */
Onset course_onset(const Course *c, const Choice *choice, uint32_t owner, Measure measure)
{
	size_t boots[MAX_BOOTS], n = 0;
	double rises[MAX_BOOTS], mean = 0, best = 0;
	Spread spread = scores_choose(c->metrics, owner, measure, choice, rises);
	Onset onset = { .boot = choice->boots[choice->sizes.baseline] };
	Fit step = {}, ramp = {};

	for (size_t boot = choice->boots[0]; boot < c->metrics->sizes.boots; boot++) {
		bool is_ended = c->slow[boot] && (!course_is_slow(c) || boot < c->start);

		boots[n] = boot;
		rises[n] = spread_distance(spread, scores_paced(c->metrics, owner, measure, boot));
		if (!isnan(rises[n]) && !is_ended)
			mean += rises[n++];
	}
	mean /= fmax((double)n, 1);

	for (size_t i = n; i-- > 1;) {
		double k = (double)(n - i), by_step, by_ramp;

		step = (Fit){ k, k, step.products + rises[i] };
		ramp = (Fit){ ramp.weights + k, ramp.squares + k * k,
			      ramp.products + step.products };
		by_step = gain_of(step, mean, n);
		by_ramp = gain_of(ramp, mean, n);
		if (fmax(by_step, by_ramp) > best) {
			best = fmax(by_step, by_ramp);
			onset = (Onset){ boots[i], by_ramp > by_step };
		}
	}

	return onset;
}
