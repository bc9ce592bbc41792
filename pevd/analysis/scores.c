/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/scores.h"

#include <math.h>

/* Of the boot's length. */
#define PLAIN_SHARE 0.05
#define GROSS_SHARE 0.1
/* A rise weighs at least 1 for each of the first share, and at most 1 for each of the second. */
#define HEAVY_SHARE 0.03
#define LIGHT_SHARE 0.0005
#define LIGHT_NS 10e6

double choice_length(const Metrics *m, const Choice *choice)
{
	double lengths[MAX_BOOTS];

	for (size_t i = 0; i < choice->sizes.baseline; i++)
		lengths[i] = m->lengths[choice->boots[i]];
	return fmax(median(lengths, choice->sizes.baseline), 1);
}

bool scores_apply(const Metrics *m, uint32_t owner, Measure measure)
{
	double least = spread_least_rise(0);

	/* An initcall runs for no longer than it takes, and the samples say so less exactly. */
	if (metrics_owner(m, owner)->key.kind <= OWNER_MODULE && measure == MEASURE_RUNNING)
		return false;

	/* Most times are too short for any rise to matter. */
	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		if (metrics_series(m, owner, measure)[boot] >= least)
			return true;

	return false;
}

static bool has_risen(const Metrics *m, uint32_t owner, Measure measure, Spread spread, size_t boot)
{
	double unseen = measure == MEASURE_RUNNING ? metrics_owner(m, owner)->unseen : 0;

	return spread_score(spread, metrics_series(m, owner, measure)[boot] - unseen) > 0;
}

double scores_at(const Metrics *m, uint32_t owner, Measure measure, Spread spread, size_t boot)
{
	return has_risen(m, owner, measure, spread, boot) ?
		       spread_score(spread, scores_paced(m, owner, measure, boot)) :
		       0;
}

Spread scores_choose(const Metrics *m, uint32_t owner, Measure measure, const Choice *choice,
		     double *scores)
{
	Spread spread;

	for (size_t i = 0; i < choice->sizes.boots; i++)
		scores[i] = scores_paced(m, owner, measure, choice->boots[i]);

	spread = spread_of(scores, choice->sizes);
	for (size_t i = 0; i < choice->sizes.boots; i++)
		scores[i] = scores_at(m, owner, measure, spread, choice->boots[i]);

	return spread;
}

bool scores_is_plain(Spread spread, double score, double length)
{
	return score > 0 && score * spread.scale >= FAR_SCORE * spread.core &&
	       spread_rise(spread, score) >= PLAIN_SHARE * length;
}

bool scores_is_gross(Measure measure, Spread spread, double score, double length)
{
	return measure == MEASURE_TIME && score > 0 &&
	       spread_rise(spread, score) >= GROSS_SHARE * length;
}

double scores_weigh(Measure measure, Spread spread, double score, double length)
{
	double rise = score > 0 ? spread_rise(spread, score) : 0;

	return fmin(fmax(score, measure == MEASURE_TIME ? rise / (HEAVY_SHARE * length) : 0),
		    rise / fmin(LIGHT_SHARE * length, LIGHT_NS));
}

double scores_among_known(const Metrics *m, uint32_t owner, Spread spread, Sizes sizes,
			  double p_value)
{
	if (metrics_owner(m, owner)->key.kind != OWNER_CAUSE || spread.n_unknown == 0)
		return p_value;

	/* It is known in more boots than there are candidates, or it would have no spread. */
	for (size_t i = 0; i < sizes_candidates(sizes); i++)
		p_value *= (double)(sizes.boots - i) / (double)(sizes.boots - spread.n_unknown - i);

	return fmin(p_value, 1);
}

int scores_init(Scores *s, const Metrics *m)
{
	Choice all = { .sizes = m->sizes };

	*s = (Scores){ .metrics = m, .n = (size_t)m->owners.n * N_TESTED };
	s->values = calloc(s->n * m->sizes.boots + 1, sizeof(*s->values));
	s->spreads = calloc(s->n + 1, sizeof(*s->spreads));
	if (!s->values || !s->spreads)
		return -ENOMEM;

	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		all.boots[boot] = boot;
	for (size_t i = 0; i < s->n; i++)
		if (scores_apply(m, i / N_TESTED, i % N_TESTED))
			s->spreads[i] =
				scores_choose(m, i / N_TESTED, i % N_TESTED, &all, scores_of(s, i));
	return 0;
}

void scores_clear(Scores *s)
{
	free(s->values);
	free(s->spreads);
}

double scores_excursion(const Scores *s, size_t series, double score)
{
	return score >= FAR_SCORE ? spread_rise(s->spreads[series], score) : 0;
}

TopTwo scores_usual_excursions(const Scores *s, size_t n, bool of_phases)
{
	double furthest[MAX_BOOTS] = {};
	TopTwo top = {};

	for (size_t i = 0; i < s->n; i++)
		if (s->spreads[i].scale > 0 && scores_are_a_phases(s, i) == of_phases)
			for (size_t boot = 0; boot < n; boot++)
				furthest[boot] =
					fmax(furthest[boot],
					     scores_excursion(s, i, scores_of(s, i)[boot]));

	for (size_t boot = 0; boot < n; boot++)
		top_two_add(&top, furthest[boot]);
	return top;
}
