/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/leads.h"

#include <math.h>

#include "analysis/scores.h"

/* How much further a suspect must stray than the baseline's own boots do. */
#define SUSPECT_MARGIN 1.5

static Lead *add_lead(Leads *l, const Scores *s, size_t series)
{
	uint32_t owner = series / N_TESTED;
	Measure measure = series % N_TESTED;
	Lead *lead = leads_add(l, owner, measure,
			       metrics_candidate(l->metrics, owner, measure) -
				       metrics_baseline(l->metrics, owner, measure));

	if (lead->measure == measure)
		lead->noise = scores_noise(s->spreads[series]);
	return lead;
}

/* Returns how many series it has found. Their scores are then cleared. */
static int test_once(Leads *l, Scores *s)
{
	CLEANUP(freep) double *p_values = calloc(s->n + 1, sizeof(*p_values));
	Sizes sizes = l->metrics->sizes;
	int n = 0;

	if (!p_values || permutation_test(s->values, s->n, sizes, p_values) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < s->n; i++) {
		Lead *lead;

		if (p_values[i] > SIGNIFICANCE)
			continue;

		lead = add_lead(l, s, i);
		lead->p_value = fmin(lead->p_value, p_values[i]);
		memset(scores_of(s, i), 0, sizes.boots * sizeof(*s->values));
		n++;
	}

	return n;
}

int detect_rises(Leads *l)
{
	CLEANUP(scores_clear) Scores s = {};
	double length = metrics_length(l->metrics);
	Sizes sizes = l->metrics->sizes;
	int r = scores_init(&s, l->metrics);

	if (r < 0)
		return r;

	for (size_t i = 0; sizes.n_needed > 0 && i < s.n * sizes.boots; i++)
		s.values[i] = scores_weigh(i / sizes.boots % N_TESTED, s.spreads[i / sizes.boots],
					   s.values[i], length);

	/* A phase can drown out the unit that is to blame, so a run is tested again without it. */
	do
		r = test_once(l, &s);
	while (r > 0 && sizes.n_needed > 0);

	return MIN(r, 0);
}

int detect_suspects(Leads *l)
{
	const Metrics *m = l->metrics;
	CLEANUP(scores_clear) Scores s = {};
	bool are_many = sizes_candidates(m->sizes) > LOOK_BACK;
	size_t n_usual = m->sizes.baseline - MIN(m->sizes.baseline, (size_t)LOOK_BACK);
	double usual[2], length = metrics_length(m);
	int r = scores_init(&s, m);

	if (r < 0)
		return r;

	/* The last boots of the baseline may have the same rise, and its worst may be a freak. */
	for (int of_phases = 0; of_phases < 2; of_phases++)
		usual[of_phases] = scores_usual_excursions(&s, n_usual, of_phases).second;

	for (size_t i = 0; i < s.n; i++) {
		double score = candidates_score(scores_of(&s, i), m->sizes);
		bool is_phase = scores_are_a_phases(&s, i);
		bool is_far = scores_excursion(&s, i, score) > SUSPECT_MARGIN * usual[is_phase] ||
			      (are_many && scores_is_plain(s.spreads[i], score, length));

		if ((is_far && m->sizes.baseline >= MIN_BASELINE) ||
		    (m->sizes.n_needed > 0 &&
		     scores_is_gross(i % N_TESTED, s.spreads[i], score, length)))
			add_lead(l, &s, i);
	}

	return 0;
}

int detect_proven(Leads *l, Metrics *m, Proofs proofs)
{
	FOR_EACH(proof, proofs) {
		const Culprit *c = &proof->culprit;
		int id = metrics_find(m, c->kind, c->name, c->phase);
		double rise;
		Lead *lead;

		if (id == -ENOMEM)
			return id;

		rise = id < 0 ? 0 :
				metrics_candidate(m, id, c->measure) -
					metrics_baseline(m, id, c->measure);
		if (!(rise > 0))
			continue;

		lead = leads_add(l, id, c->measure, rise);
		lead->p_value = fmin(lead->p_value, proof->p_value);
		if (lead->measure == c->measure)
			lead->noise = proof->noise;
	}

	return 0;
}
