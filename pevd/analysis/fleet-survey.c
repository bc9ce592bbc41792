/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/fleet-survey.h"

#include <math.h>

#include "base/log.h"

/* With so many boots, a machine that is slower than its like ones in all is no longer a suspect. */
#define SETTLED_BOOTS 6

typedef struct Survey {
	Fleet *fleet;
	Member *member;
	const Metrics *metrics;
	const Scores *scores;
	size_t n_lent; /* the first of those boots */
	size_t n_new; /* the last, which are being judged */
	double length;
} Survey;

uint32_t fleet_owner_of(Fleet *f, const Culprit *culprit)
{
	OwnerKey key;
	int id = culprit_key(culprit, &f->names, &key) ?: table_add(&f->owners, &key);

	f->arena->error = f->arena->error ?: MIN(id, 0);
	return MAX(id, 0);
}

uint32_t fleet_host_of(Fleet *f, const Culprit *culprit)
{
	Culprit host = culprit_host(culprit);

	return fleet_owner_of(f, &host);
}

/* Whether the rise from the lent boots was there in the machine's own first. */
static bool is_innate(const Trial *trial, const Finding *finding)
{
	const Culprit *c = &finding->culprit;
	const Past *past = trial->past;
	int id = past->metrics && past->n_lent > 0 ? metrics_find_culprit(past->metrics, c) :
						     -ENOENT;

	return id >= 0 && metrics_series(past->metrics, id, c->measure)[past->n_lent] -
					  (double)or_zero(finding->baseline) >=
				  (double)or_zero(c->change) / 2;
}

Standing fleet_weigh(const Trial *trial, const Finding *finding)
{
	const Past *past = trial->past;

	if (finding->is_certain)
		return trial->subject->is_pooled ? STANDING_NONE : STANDING_CERTAIN;
	if (is_innate(trial, finding) && trial->proofs.n == 0)
		return past->n_all - past->n_lent < SETTLED_BOOTS ? STANDING_SUSPECT :
								    STANDING_NONE;
	if (!isnan(finding->p_value))
		return STANDING_TESTED;

	return trial->subject->is_pooled ? STANDING_NONE : STANDING_SUSPECT;
}

double fleet_share_of(const Trial *trial, const Finding *finding)
{
	return (double)or_zero(finding->culprit.change) / metrics_length(trial->metrics);
}

static void note_findings(Fleet *f, Member *member, const Trial *trial)
{
	member->grounds = trial->verdict.grounds;
	member->grounds.is_slower = member->grounds.has_suspects = false;
	member->p_value = NAN;

	FOR_EACH(finding, trial->verdict.findings) {
		double *share = &member->suspect_shares[finding->culprit.kind == OWNER_PHASE];
		Standing standing = fleet_weigh(trial, finding);

		if (finding == trial->verdict.findings.items)
			member->first_owner = fleet_owner_of(f, &finding->culprit);
		if (standing == STANDING_SUSPECT)
			*share = fmax(*share, fleet_share_of(trial, finding));
		if (standing >= STANDING_TESTED)
			member->p_value = fmin(member->p_value, finding->p_value);
		member->is_certain |= standing == STANDING_CERTAIN;
	}

	member->grounds.is_slower = !isnan(member->p_value);
}

static bool has_lasted(const Past *past)
{
	const Rise *rise = &past->course.rise;
	double length;
	Choice choice;

	if (!past->metrics || !course_is_slow(&past->course))
		return false;

	course_choose_run(&past->course, LONG_RUN, &choice);
	length = choice_length(past->metrics, &choice);
	return sizes_candidates(choice.sizes) == LONG_RUN &&
	       (scores_is_plain(rise->spread, rise->score, length) ||
		scores_is_gross(rise->measure, rise->spread, rise->score, length));
}

/*
 * A fleet has so many small times that spike, that by its score alone even a rise of seconds would be
 * lost among them. So machines are compared by the score beyond the noise, times the rise's share.
 */
static int add_rivals(const Survey *s)
{
	const Scores *scores = s->scores;
	Sizes sizes = s->metrics->sizes;
	CLEANUP(freep) double *weights = calloc(scores->n * sizes.boots + 1, sizeof(*weights));
	CLEANUP(freep) double *highest = NULL;
	Member *member = s->member;
	int n;

	for (size_t i = 0; weights && i < scores->n * sizes.boots; i++)
		if (scores->values[i] > NOISE_SCORE)
			weights[i] =
				(scores->values[i] - NOISE_SCORE) / s->length *
				spread_rise(scores->spreads[i / sizes.boots], scores->values[i]);

	n = weights ? permutation_highest(weights, scores->n, sizes, &highest) : -ENOMEM;
	if (n < 0)
		return n;

	for (size_t i = 0; i < scores->n; i++)
		member->weight =
			fmax(member->weight, candidates_score(weights + i * sizes.boots, sizes));

	/* One more than the level allows is enough to decide against a rise. */
	member->rival_chance = 1.0 / n;
	sort_falling(highest, n);
	for (int i = 0; i <= SIGNIFICANCE * n && highest[i] > 0; i++)
		list_add(s->fleet->arena, &member->rivals, highest[i]);
	return 0;
}

static Culprit culprit_of(const Survey *s, size_t series)
{
	const Metrics *m = s->metrics;
	uint32_t id = series / N_TESTED;
	Measure measure = series % N_TESTED;
	double rise = median(metrics_series(m, id, measure) + m->sizes.boots - s->n_new, s->n_new) -
		      metrics_baseline(m, id, measure);
	Culprit culprit = metrics_culprit(m, id, measure);

	culprit.change = rise > 0 ? (int64_t)rise : 0;
	return culprit;
}

/* A boot from before causes were recorded is not one in which they were as usual. */
static bool is_unknown(const Survey *s, size_t series, size_t boot)
{
	uint32_t id = series / N_TESTED;

	return metrics_owner(s->metrics, id)->key.kind == OWNER_CAUSE &&
	       isnan(metrics_series(s->metrics, id, MEASURE_TIME)[boot]);
}

static void add_lot(const Survey *s, size_t series)
{
	size_t n = s->metrics->sizes.boots;
	const double *scores = scores_of(s->scores, series);
	Lot lot = { s->member->group, .measure = series % N_TESTED, .n = n - s->n_lent,
		    .n_after = s->n_new };
	Arena *arena = s->fleet->arena;
	Culprit culprit;

	for (size_t boot = s->n_lent; boot < n; boot++) {
		lot.n -= is_unknown(s, series, boot);
		lot.n_after -= is_unknown(s, series, boot) && boot + s->n_new >= n;
		lot.n_far += scores[boot] >= FAR_SCORE;
		lot.n_far_after += scores[boot] >= FAR_SCORE && boot + s->n_new >= n;
	}

	/* What a machine has had in its earlier boots as well is how that machine is. */
	if (lot.n_far == 0 || (lot.n_far == lot.n && lot.n > lot.n_after))
		return;

	culprit = culprit_of(s, series);
	lot.owner = fleet_owner_of(s->fleet, &culprit);
	if (lot.n > lot.n_after)
		list_add(arena, &s->fleet->lots, lot);
	if (2 * lot.n_far_after <= lot.n_after || s->member->subject->is_pooled)
		return;

	culprit = culprit_copy(arena, culprit);
	list_add(arena, &s->member->outliers,
		 { { culprit, scores_noise(s->scores->spreads[series]), NAN }, lot.owner });
}

static void note_excursions(const Survey *s)
{
	for (int of_phases = 0; of_phases < 2; of_phases++) {
		TopTwo own =
			scores_usual_excursions(s->scores, s->metrics->sizes.baseline, of_phases);

		/* A lent boot may be another member's latest, and must not be held against itself. */
		if (s->n_lent == 0)
			top_two_add(&s->fleet->excursions[of_phases], own.first / s->length);
		top_two_add(&s->fleet->excursions[of_phases], own.second / s->length);
	}
}

/* Of a history, the last boots that are the machine's own, against the good boots before them. */
static void choose(const Trial *trial, Choice *out)
{
	const Past *past = trial->past;
	size_t n = MIN(past->n_all - past->n_lent, (size_t)SHORTEST_RUN);

	if (!past->metrics)
		*out = trial->choice;
	else if (course_is_slow(&past->course))
		course_choose_run(&past->course, n, out);
	else
		course_choose(&past->course, past->n_all - n, out);
}

int fleet_survey(Fleet *f, Member *member, Trial *trial)
{
	CLEANUP(metrics_freep) Metrics *m = NULL;
	CLEANUP(scores_clear) Scores scores = {};
	Survey s = { f, member, .scores = &scores, .n_new = member->subject->candidates.n };
	Choice choice;
	int r;

	note_findings(f, member, trial);
	member->has_lasted = has_lasted(trial->past);

	choose(trial, &choice);
	if (choice.sizes.baseline < MIN_BASELINE ||
	    choice.boots[choice.sizes.boots - 1] + 1U != trial->past->n_all)
		return 0;

	r = past_measure(trial->past, &choice, &m);
	if (r != 0)
		return MIN(r, 0);

	s.metrics = m;
	s.length = metrics_length(m);
	while (s.n_lent < choice.sizes.boots && choice.boots[s.n_lent] < trial->past->n_lent)
		s.n_lent++;
	if (scores_init(&scores, m) < 0 ||
	    (sizes_candidates(m->sizes) >= SHORTEST_RUN && add_rivals(&s) < 0))
		return log_oom();
	/* A machine with no earlier boot has no lots of its own, and only then does the pool's count. */
	if (!member->subject->is_pooled)
		note_excursions(&s);
	else if (!member->subject->are_strangers)
		return 0;

	for (size_t series = 0; series < scores.n; series++)
		if (scores.spreads[series].scale > 0)
			add_lot(&s, series);
	return f->arena->error ? log_oom() : 0;
}
