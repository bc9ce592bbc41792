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

/* A short sleep that comes in some boots only scores far more than seconds in a noisy unit do. */
static int find_p_values(const Scores *s, double *p_values)
{
	CLEANUP(freep) bool *are_causes = calloc(s->n + 1, sizeof(*are_causes));
	const Metrics *m = s->metrics;
	bool any = false;

	if (!are_causes)
		return -ENOMEM;

	for (size_t i = 0; i < s->n; i++) {
		are_causes[i] = metrics_owner(m, i / N_TESTED)->key.kind == OWNER_CAUSE;
		any |= are_causes[i];
	}

	return any ? permutation_test_by_rank(s->values, are_causes, s->n, m->sizes, p_values) :
		     permutation_test(s->values, s->n, m->sizes, p_values);
}

/*
 * The scores of what it finds are cleared. A cause can drown out its unit, and in a run a phase can
 * too. So it returns 1 if the test is to be made again without what it has found.
 */
static int test_once(Leads *l, Scores *s)
{
	CLEANUP(freep) double *p_values = calloc(s->n + 1, sizeof(*p_values));
	Sizes sizes = l->metrics->sizes;
	bool again = false;

	if (!p_values || find_p_values(s, p_values) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < s->n; i++) {
		double p_value = scores_among_known(l->metrics, i / N_TESTED, s->spreads[i], sizes,
						    p_values[i]);
		Lead *lead;

		if (p_value > SIGNIFICANCE)
			continue;

		lead = add_lead(l, s, i);
		lead->p_value = fmin(lead->p_value, p_value);
		memset(scores_of(s, i), 0, sizes.boots * sizeof(*s->values));
		again |= sizes.n_needed > 0 || lead_is_cause(l, lead);
	}

	return again;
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

	do
		r = test_once(l, &s);
	while (r > 0);

	return r;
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
		int id = metrics_find_culprit(m, c);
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
