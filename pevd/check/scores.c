/* SPDX-License-Identifier: GPL-2.0 */
#include "check/scores.h"

/* An initcall runs for no longer than it takes, and the samples say so less exactly. */
bool scores_apply(const Metrics *m, uint32_t owner, Measure measure)
{
	return metrics_owner(m, owner)->key.kind > OWNER_MODULE || measure != MEASURE_RUNNING;
}

/*
 * A busy host or a slow clock makes everything slower at once. That is the phase's finding, so the
 * others are scored as if each boot had gone at the usual pace.
 */
Spread scores_find(const Metrics *m, uint32_t owner, Measure measure, Usual usual,
		   const Spread *floor, double *scores)
{
	const Owner *o = metrics_owner(m, owner);
	const double *times = metrics_series(m, owner, measure);
	double paced[MAX_BOOTS], unseen = measure == MEASURE_RUNNING ? o->unseen : 0;
	Spread spread;

	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		paced[boot] =
			times[boot] / (o->key.kind == OWNER_PHASE ? 1 : m->pace[o->phase][boot]);

	spread = usual_spread(usual, paced);
	for (size_t boot = 0; boot < m->sizes.boots; boot++) {
		bool has_risen = spread_score(floor ? *floor : spread, times[boot] - unseen) > 0;

		scores[boot] = has_risen ? spread_score(spread, paced[boot]) : 0;
	}

	return spread;
}
