/* SPDX-License-Identifier: GPL-2.0 */
#include "check/findings.h"

#include <math.h>

#include "check/scores.h"

/* How much further a suspect must stray than the baseline's own boots do. */
#define SUSPECT_MARGIN 1.5

typedef struct Scores {
	size_t n; /* of series */
	double *values; /* by series and boot */
	Spread *spreads;
} Scores;

static void scores_clear(Scores *s)
{
	free(s->values);
	free(s->spreads);
}

static int scores_init(Scores *s, const Metrics *m)
{
	s->n = (size_t)m->owners.n * N_TESTED;
	s->values = calloc(s->n * m->sizes.boots + 1, sizeof(*s->values));
	s->spreads = calloc(s->n + 1, sizeof(*s->spreads));
	if (!s->values || !s->spreads)
		return -ENOMEM;

	for (size_t i = 0; i < s->n; i++)
		if (scores_apply(m, i / N_TESTED, i % N_TESTED))
			s->spreads[i] = scores_find(m, i / N_TESTED, i % N_TESTED,
						    (Usual){ 0, m->sizes }, NULL,
						    s->values + i * m->sizes.boots);
	return 0;
}

static Finding *add_finding(Findings *f, const Scores *s, size_t series)
{
	uint32_t owner = series / N_TESTED;
	Measure measure = series % N_TESTED;
	Finding *finding = findings_add(f, owner, measure,
					metrics_candidate(f->metrics, owner, measure) -
						metrics_baseline(f->metrics, owner, measure));

	if (finding->measure == measure)
		finding->noise = scores_noise(s->spreads[series]);
	return finding;
}

/* Returns how many series it has found. Their scores are then cleared. */
static int test_once(Findings *f, Scores *s)
{
	CLEANUP(freep) double *p_values = calloc(s->n + 1, sizeof(*p_values));
	Sizes sizes = f->metrics->sizes;
	int n = 0;

	if (!p_values || permutation_test(s->values, s->n, sizes, p_values) < 0)
		return -ENOMEM;

	for (size_t i = 0; i < s->n; i++) {
		Finding *finding;

		if (p_values[i] > SIGNIFICANCE)
			continue;

		finding = add_finding(f, s, i);
		finding->p_value = fmin(finding->p_value, p_values[i]);
		memset(s->values + i * sizes.boots, 0, sizes.boots * sizeof(*s->values));
		n++;
	}

	return n;
}

int detect_rises(Findings *f)
{
	CLEANUP(scores_clear) Scores s = {};
	double length = metrics_length(f->metrics);
	Sizes sizes = f->metrics->sizes;
	int r = scores_init(&s, f->metrics);

	if (r < 0)
		return r;

	for (size_t i = 0; sizes.n_needed > 0 && i < s.n * sizes.boots; i++)
		s.values[i] = scores_weigh(i / sizes.boots % N_TESTED, s.spreads[i / sizes.boots],
					   s.values[i], length);

	/* A phase can drown out the unit that is to blame, so a run is tested again without it. */
	do
		r = test_once(f, &s);
	while (r > 0 && sizes.n_needed > 0);

	return MIN(r, 0);
}

static double excursion(const Scores *s, size_t series, double score)
{
	return score >= FAR_SCORE ? spread_rise(s->spreads[series], score) : 0;
}

/*
 * Among hundreds of times, every boot has some that are far out. This is how far, in the baseline's
 * second worst boot.
 */
static double usual_excursion(const Metrics *m, const Scores *s, bool of_phases)
{
	double worst = 0, second = 0;

	for (size_t boot = 0; boot + LOOK_BACK < m->sizes.baseline; boot++) {
		double furthest = 0;

		for (size_t i = 0; i < s->n; i++)
			if ((metrics_owner(m, i / N_TESTED)->key.kind == OWNER_PHASE) == of_phases)
				furthest =
					fmax(furthest,
					     excursion(s, i, s->values[i * m->sizes.boots + boot]));

		second = fmax(second, fmin(worst, furthest));
		worst = fmax(worst, furthest);
	}

	return second;
}

int detect_suspects(Findings *f)
{
	const Metrics *m = f->metrics;
	CLEANUP(scores_clear) Scores s = {};
	bool are_many = sizes_candidates(m->sizes) > LOOK_BACK;
	double usual[2], length = metrics_length(m);
	int r = scores_init(&s, m);

	if (r < 0)
		return r;

	usual[false] = usual_excursion(m, &s, false);
	usual[true] = usual_excursion(m, &s, true);

	for (size_t i = 0; i < s.n; i++) {
		double score = candidates_score(s.values + i * m->sizes.boots, m->sizes);
		bool is_phase = metrics_owner(m, i / N_TESTED)->key.kind == OWNER_PHASE;
		bool is_far = excursion(&s, i, score) > SUSPECT_MARGIN * usual[is_phase] ||
			      (are_many && scores_is_plain(s.spreads[i], score, length));

		if ((is_far && m->sizes.baseline >= MIN_BASELINE) ||
		    (m->sizes.n_needed > 0 &&
		     scores_is_gross(i % N_TESTED, s.spreads[i], score, length)))
			add_finding(f, &s, i);
	}

	return 0;
}
