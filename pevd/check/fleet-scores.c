/* SPDX-License-Identifier: GPL-2.0 */

/*
 * Scores a batch, and notes what the fleet's tests need of it. A score does not depend on which
 * boots are the new ones.
 */

#include <math.h>

#include "base/log.h"
#include "check/fleet-parts.h"
#include "check/scores.h"

#define MAX_TRIAL (MAX_BEFORE + TRIO)

/* One time, in each boot of the batch. */
typedef struct Series {
	uint32_t owner;
	Measure measure;
	double noise;
	double ordinary; /* the largest rise that is not far out */
	double scores[MAX_BATCH], rises[MAX_BATCH];
} Series;

/* A permutation test of three boots. They are the last of `boots`. */
typedef struct Trial {
	uint32_t id; /* 0 if there is none */
	size_t boots[MAX_TRIAL], n;
	double bar; /* a score above it is significant, were this the only trial */
} Trial;

typedef struct Scoring {
	Fleet *fleet;
	const Batch *batch;
	const Metrics *metrics;
	Buffer series;
	double length; /* of a usual boot */
} Scoring;

static void scoring_clear(Scoring *s)
{
	buffer_clear(&s->series);
}

int fleet_cause_of(Fleet *fleet, const Metrics *m, uint32_t owner)
{
	struct OwnerKey key = metrics_owner(m, owner)->key;
	int name = pool_add(&fleet->names, metrics_name(m, owner));

	key.name = name;
	return name < 0 ? name : table_add(&fleet->causes, &key);
}

Hit *fleet_add_hit(Fleet *fleet, uint32_t group, Member *member, const Metrics *m, uint32_t owner,
		   Measure measure)
{
	int cause = fleet_cause_of(fleet, m, owner);
	Hit *hit = cause < 0 ? NULL : buffer_extend(&fleet->hits, sizeof(*hit));

	if (hit)
		*hit = (Hit){ .member = member,
			      .group = group,
			      .cause = cause,
			      .measure = measure,
			      .budget = NAN,
			      .p_value = NAN };
	return hit;
}

/* How many of the boots may have the same change, and so must not count as usual. */
static size_t count_changed(const Batch *batch)
{
	size_t n = 0;

	if (batch->is_pooled)
		return batch->n_new;

	for (size_t i = 0; i < batch->n_seats; i++)
		n += MIN(batch->seats[i].n_before, TRIO);
	return MIN(MAX(n, TRIO), batch->n / 2);
}

static Usual usual_of(const Scoring *s)
{
	const Batch *batch = s->batch;

	/* The few lent boots would be lost among the lowest of so many new ones. */
	if (batch->is_pooled && batch->n_lent >= MIN_BASELINE)
		return (Usual){ batch->n - batch->n_lent,
				{ .boots = batch->n_lent, .baseline = batch->n_lent } };

	return (Usual){ 0, s->metrics->sizes };
}

static void add_series(Scoring *s, uint32_t id, Measure measure)
{
	const double *times = metrics_series(s->metrics, id, measure);
	double longest = 0;
	size_t n = s->batch->n;
	Spread spread, plain;
	Series *series;

	if (!scores_apply(s->metrics, id, measure))
		return;

	for (size_t i = 0; i < n; i++)
		longest = fmax(longest, times[i]);
	plain = usual_spread(usual_of(s), times);
	series = spread_score(plain, longest) > 0 ? buffer_extend(&s->series, sizeof(*series)) :
						    NULL;
	if (!series)
		return;

	spread = scores_find(s->metrics, id, measure, usual_of(s), &plain, series->scores);
	series->owner = id;
	series->measure = measure;
	series->ordinary = 0;
	series->noise = scores_noise(spread);
	for (size_t i = 0; i < n; i++) {
		series->rises[i] = times[i] - plain.centre;
		if (series->scores[i] < FAR_SCORE)
			series->ordinary = fmax(series->ordinary, series->rises[i]);
	}
}

static bool is_far(const Series *series, size_t boot)
{
	return series->scores[boot] >= FAR_SCORE;
}

/*
 * What a trial goes by. A fleet has so many small times that spike that by its score alone even a
 * rise of seconds would be lost among them.
 */
static double weight_of(const Scoring *s, const Series *series, size_t boot)
{
	double excess = series->scores[boot] - NOISE_SCORE;

	return excess > 0 ? excess * series->rises[boot] / s->length : 0;
}

/* In a `lasting` lot the last three boots are the new ones. */
static int add_lot(Scoring *s, const Series *series, const Member *member, size_t first, size_t n,
		   bool lasting)
{
	Lot lot = { .member = member,
		    .group = s->batch->group,
		    .measure = series->measure,
		    .lasting = lasting,
		    .n = n };
	int cause;

	for (size_t i = first; i < first + n; i++) {
		bool is_new = lasting ? i + TRIO >= first + n : s->batch->is_new[i];

		lot.n_after += is_new;
		lot.n_far += is_far(series, i);
		lot.n_far_after += is_far(series, i) && is_new;
	}
	if (lot.n_far == 0 || lot.n_far == n || lot.n_after == n)
		return 0;

	cause = fleet_cause_of(s->fleet, s->metrics, series->owner);
	if (cause < 0)
		return cause;

	lot.cause = cause;
	buffer_put(&s->fleet->lots, &lot, sizeof(lot));
	return s->fleet->lots.error;
}

static size_t seat_end(const Seat *seat)
{
	return seat->first + seat->n_before + seat->n_after;
}

/* No boot is in two lots, or they would not be independent. */
static int add_lots(Scoring *s, const Series *series)
{
	const Batch *batch = s->batch;
	int r = 0;

	if (batch->is_pooled)
		return add_lot(s, series, batch->n_seats == 1 ? batch->seats->member : NULL, 0,
			       batch->n - batch->n_lent, false);

	for (size_t i = 0; i < batch->n_seats && r == 0; i++) {
		const Seat *seat = &batch->seats[i];
		size_t n = seat_end(seat) - seat->first;

		r = add_lot(s, series, seat->member, seat->first, n, false) ?:
			    add_lot(s, series, seat->member, seat->first, n, true);
	}
	return r;
}

static void score_choices(const Scoring *s, const Series *series, const Trial *trial,
			  double *highest)
{
	size_t scoring[MAX_TRIAL], n = 0;
	double scores[MAX_TRIAL];

	for (size_t i = 0; i < trial->n; i++) {
		scores[n] = weight_of(s, series, trial->boots[i]);
		if (scores[n] > 0)
			scoring[n++] = i;
	}

	for (size_t c = 2; c < n; c++)
		for (size_t b = 1; b < c; b++) {
			size_t z = scoring[c], y = scoring[b];
			double *row = highest + z * (z - 1) * (z - 2) / 6 + y * (y - 1) / 2;
			double both = MIN(scores[c], scores[b]);

			for (size_t a = 0; a < b; a++)
				row[scoring[a]] = MAX(row[scoring[a]], MIN(both, scores[a]));
		}
}

/* Only the highest choices can decide anything, so only those are kept. */
static int run_trial(Scoring *s, Trial *trial)
{
	size_t n = trial->n * (trial->n - 1) * (trial->n - 2) / 6;
	CLEANUP(freep) double *highest = calloc(n, sizeof(*highest));

	if (!highest)
		return -ENOMEM;

	for (size_t i = 0; i < N_ITEMS(s->series, Series); i++)
		score_choices(s, ITEMS(s->series, Series) + i, trial, highest);

	trial->id = ++s->fleet->n_trials;
	for (size_t kept = 0; kept <= (size_t)(SIGNIFICANCE * (double)n); kept++) {
		size_t best = 0;

		for (size_t i = 1; i < n; i++)
			best = highest[i] > highest[best] ? i : best;

		trial->bar = highest[best];
		highest[best] = 0;
		if (trial->bar > 0)
			buffer_put(&s->fleet->rivals,
				   &(Rival){ trial->id, trial->bar, 1 / (double)n }, sizeof(Rival));
	}

	return s->fleet->rivals.error;
}

/* The three boots that end at `end`: new ones against all old ones, or else against the seat's. */
static int try_boots(Scoring *s, const Seat *seat, size_t end, Trial *trial)
{
	const Batch *batch = s->batch;
	size_t first = batch->is_pooled ? 0 : seat->first, trio[TRIO], n = TRIO;

	*trial = (Trial){};
	for (size_t i = end; i-- > first && n > 0;)
		if (batch->is_new[i] || !batch->is_pooled)
			trio[--n] = i;
	if (n > 0)
		return 0;

	for (size_t i = first; i < (batch->is_pooled ? batch->n : trio[0]); i++)
		if (!batch->is_new[i] && trial->n < MAX_BEFORE)
			trial->boots[trial->n++] = i;
	if (trial->n < ENOUGH_BOOTS)
		return 0;

	memcpy(trial->boots + trial->n, trio, sizeof(trio));
	trial->n += TRIO;
	return run_trial(s, trial);
}

static double least_of(const double *values, size_t first, size_t n)
{
	double least = INFINITY;

	for (size_t i = first; i < first + n; i++)
		least = MIN(least, values[i]);
	return least;
}

/* What was far out once, and is no longer, says how far a suspect must be. */
static void note_usual(Scoring *s, const Series *series, size_t first, size_t end)
{
	double *usual =
		s->fleet->usual[metrics_owner(s->metrics, series->owner)->key.kind == OWNER_PHASE];

	for (size_t i = first, run = 0; i < end; i++) {
		run = is_far(series, i) ? run + 1 : 0;
		if (run > 0)
			usual[false] = fmax(usual[false], series->rises[i] / s->length);
		if (run >= TRIO)
			usual[true] = fmax(usual[true],
					   least_of(series->rises, i + 1 - TRIO, TRIO) / s->length);
	}
}

static int add_hit(Scoring *s, const Series *series, const Seat *seat, const Trial *trial)
{
	size_t end = seat_end(seat), run = 0;
	size_t most = MIN(TRIO, s->batch->is_pooled ? seat->n_after : end - seat->first);
	double score = trial->id ? INFINITY : 0;
	Hit *hit;

	while (run < end - seat->first && is_far(series, end - 1 - run))
		run++;
	note_usual(s, series, seat->first, end - run);

	for (size_t i = 0; trial->id && i < TRIO; i++)
		score = MIN(score, weight_of(s, series, trial->boots[trial->n - 1 - i]));
	if (run == 0 && score <= trial->bar)
		return 0;

	hit = fleet_add_hit(s->fleet, s->batch->group, seat->member, s->metrics, series->owner,
			    series->measure);
	if (!hit)
		return -ENOMEM;

	hit->trial = score > trial->bar ? trial->id : 0;
	hit->score = score;
	hit->n_boots = hit->trial ? most : MIN(run, most);
	hit->size = median(series->rises + end - hit->n_boots, hit->n_boots);
	hit->share = least_of(series->rises, end - hit->n_boots, hit->n_boots) / s->length;
	hit->noise = series->noise;
	hit->ordinary = series->ordinary;
	hit->far_out = run > 0;
	hit->always = seat->n_before > 0 && run == end - seat->first;
	return 0;
}

static int add_hits(Scoring *s)
{
	const Batch *batch = s->batch;
	const Seat *last = batch->seats + batch->n_seats - 1;
	Trial own, common = {}, none = {};
	bool all_few = batch->is_pooled;
	int r = 0;

	/* As from an image that gets a new machine ID each time it boots. */
	for (const Seat *seat = batch->seats; seat <= last; seat++)
		all_few = all_few && seat->n_after < TRIO;
	if (all_few)
		r = try_boots(s, last, seat_end(last), &common);

	for (const Seat *seat = batch->seats; seat <= last && r == 0; seat++) {
		const Trial *trial = &none;

		if (common.id && seat_end(seat) > common.boots[common.n - TRIO]) {
			trial = &common;
		} else if (!batch->is_pooled || seat->n_after >= TRIO) {
			r = try_boots(s, seat, seat_end(seat), &own);
			trial = &own;
		}

		for (size_t i = 0; i < N_ITEMS(s->series, Series) && r == 0; i++)
			r = add_hit(s, ITEMS(s->series, Series) + i, seat, trial);
	}

	for (size_t i = 0; i < N_ITEMS(s->series, Series) && batch->is_pooled; i++)
		note_usual(s, ITEMS(s->series, Series) + i, seat_end(last), batch->n);

	return r;
}

int fleet_score(Fleet *fleet, const Batch *batch)
{
	CLEANUP(scoring_clear) Scoring s = { .fleet = fleet, .batch = batch };
	CLEANUP(metrics_freep) Metrics *m = NULL;
	BootRecord **records = (BootRecord **)batch->records;
	size_t n_usual = batch->n - count_changed(batch);
	/* The two sides only say how many boots each has. */
	int r = metrics_new(&(Comparison){ .baseline = { .records = records, .n = n_usual },
					   .candidates = { .records = records + n_usual,
							   .n = batch->n - n_usual } },
			    &m);

	if (r != 0)
		return r;

	s.length = metrics_length(m);
	s.metrics = m;

	for (uint32_t id = 0; id < m->owners.n; id++)
		for (Measure measure = 0; measure < N_TESTED; measure++)
			add_series(&s, id, measure);

	r = s.series.error;
	for (size_t i = 0; i < N_ITEMS(s.series, Series) && r == 0; i++)
		r = add_lots(&s, ITEMS(s.series, Series) + i);
	if (r == 0)
		r = add_hits(&s);

	return r < 0 ? log_error(r, "Out of memory.") : 0;
}
