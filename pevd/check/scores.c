/* SPDX-License-Identifier: GPL-2.0 */
#include "check/scores.h"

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
	double longest = 0;

	/* An initcall runs for no longer than it takes, and the samples say so less exactly. */
	if (metrics_owner(m, owner)->key.kind <= OWNER_MODULE && measure == MEASURE_RUNNING)
		return false;

	/* Most times are too short for any rise to matter. */
	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		longest = fmax(longest, metrics_series(m, owner, measure)[boot]);
	return spread_score((Spread){ .scale = 1 }, longest) > 0;
}

static bool has_risen(const Metrics *m, uint32_t owner, Measure measure, Spread floor, size_t boot)
{
	double unseen = measure == MEASURE_RUNNING ? metrics_owner(m, owner)->unseen : 0;

	return spread_score(floor, metrics_series(m, owner, measure)[boot] - unseen) > 0;
}

double scores_at(const Metrics *m, uint32_t owner, Measure measure, Spread spread, size_t boot)
{
	return has_risen(m, owner, measure, spread, boot) ?
		       spread_score(spread, scores_paced(m, owner, measure, boot)) :
		       0;
}

Spread scores_find(const Metrics *m, uint32_t owner, Measure measure, Usual usual,
		   const Spread *floor, double *scores)
{
	double paced[MAX_BOOTS];
	Spread spread;

	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		paced[boot] = scores_paced(m, owner, measure, boot);

	spread = usual_spread(usual, paced);
	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		scores[boot] = has_risen(m, owner, measure, floor ? *floor : spread, boot) ?
				       spread_score(spread, paced[boot]) :
				       0;

	return spread;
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
