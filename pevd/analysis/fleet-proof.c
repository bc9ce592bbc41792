/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A thousand machines, each tested at 0.5%, would raise five false alarms in every run. So there are
 * two tests of the whole fleet, which share that level between them.
 *
 * A machine's own regression must be significant among so many. Either its p-value is low enough for
 * Bonferroni's correction, or it outweighs nearly every choice of boots of the other machines. That
 * is the permutation test with its maximum taken over the machines too. Those that have a regression
 * are no rivals, so that one does not hide the next.
 *
 * A time may also be far out in the latest boots of too many machines. If nothing has changed, the
 * far boots of a lot are any of its boots, so the count among the new ones is hypergeometric.
 */
#include "analysis/fleet-proof.h"

#include <math.h>

#define OWN_LEVEL (0.8 * SIGNIFICANCE)
#define SHARED_LEVEL (0.2 * SIGNIFICANCE)

/* One machine in ten has a suspect by chance, so more than these would seldom pass together. */
#define FEW_MACHINES 4
/* A suspect is so many times as far out as all that is not one, and at least this much of a boot. */
#define SUSPECT_GAP 2
#define MIN_SUSPECT_SHARE 0.01

#define ANY_GROUP UINT32_MAX

/* Of one time's lots, in one group or in all. */
typedef struct Span {
	const Lot *lots;
	size_t n;
} Span;

static double chance_of_rivals(const Fleet *f, double weight)
{
	double chance = 0;

	FOR_EACH(other, f->members)
		FOR_EACH(rival, other->rivals)
			if (!other->grounds.is_slower && *rival >= weight)
				chance += other->rival_chance;

	return chance;
}

static void prove_own(Fleet *f)
{
	size_t n_tested = 0;

	FOR_EACH(member, f->members)
		n_tested += member->rival_chance > 0 || member->grounds.is_slower;

	FOR_EACH(member, f->members)
		member->is_confirmed =
			member->grounds.is_slower &&
			(member->has_lasted || member->p_value * (double)n_tested <= SIGNIFICANCE ||
			 (member->weight > 0 && chance_of_rivals(f, member->weight) <= OWN_LEVEL));
}

static double log_choices(int n, int k)
{
	return lgamma(n + 1) - lgamma(k + 1) - lgamma(n - k + 1);
}

/* That so many of the lot's new boots are far out. */
static double log_chance(const Lot *lot, int x)
{
	return log_choices(lot->n_far, x) + log_choices(lot->n - lot->n_far, lot->n_after - x) -
	       log_choices(lot->n, lot->n_after);
}

/* A test that no outcome could pass raises no false alarm, and so need not be counted (Tarone). */
static bool can_pass(Span span)
{
	double least = 0;

	for (const Lot *lot = span.lots; lot < span.lots + span.n; lot++)
		least += log_chance(lot, MIN(lot->n_far, lot->n_after));

	return least <= log(SHARED_LEVEL);
}

/* Chernoff's bound on the chance of so many far boots among the new ones, times the tests made. */
static double shared_p_value(Span span, size_t n_tests)
{
	static const double tilts[] = { 0.1, 0.2, 0.35, 0.5, 0.75, 1, 1.5, 2, 3, 4, 6, 9, 15 };
	double bounds[ELEMENTSOF(tilts)] = {}, least = 0;

	for (const Lot *lot = span.lots; lot < span.lots + span.n; lot++) {
		double sums[ELEMENTSOF(tilts)] = {};

		for (int x = MAX(lot->n_after + lot->n_far - lot->n, 0);
		     x <= MIN(lot->n_far, lot->n_after); x++) {
			double chance = log_chance(lot, x);

			for (size_t t = 0; t < ELEMENTSOF(tilts); t++)
				sums[t] += exp(chance + tilts[t] * (x - lot->n_far_after));
		}
		for (size_t t = 0; t < ELEMENTSOF(tilts); t++)
			bounds[t] += log(sums[t]);
	}

	for (size_t t = 0; t < ELEMENTSOF(tilts); t++)
		least = fmin(least, bounds[t]);
	return exp(least) * (double)MAX(n_tests, 1);
}

static int compare_times(const void *left, const void *right)
{
	const Lot *a = left, *b = right;

	return COMPARE(a->owner, b->owner) ?: COMPARE(a->measure, b->measure);
}

static int compare_lots(const void *a, const void *b)
{
	return compare_times(a, b) ?: COMPARE(((const Lot *)a)->group, ((const Lot *)b)->group);
}

/* The first of `all` that are equal, or none once `all` is used up. They are taken from it. */
static Span take_span(Span *all, int (*compare)(const void *, const void *))
{
	Span span = { all->lots, 0 };

	for (; all->n > 0 && compare(span.lots, all->lots) == 0; all->lots++, all->n--)
		span.n++;
	return span;
}

static bool has_many_groups(Span span)
{
	return span.n > 0 && span.lots[0].group != span.lots[span.n - 1].group;
}

static bool is_of(const Outlier *outlier, const Lot *lot)
{
	return outlier->owner == lot->owner && outlier->proof.culprit.measure == lot->measure;
}

static int compare_sizes(const void *a, const void *b)
{
	return COMPARE((*(Outlier *const *)a)->proof.culprit.change,
		       (*(Outlier *const *)b)->proof.culprit.change);
}

/* Some machines are far out in the same time by chance, and mostly by much less than the typical. */
static void confirm_shared(Fleet *f, const Lot *lot, uint32_t group, double p_value)
{
	LIST(Outlier *) outliers = {};
	double total = 0, below = 0;
	int64_t typical = 0;

	FOR_EACH(member, f->members)
		FOR_EACH(outlier, member->outliers)
			if ((group == ANY_GROUP || member->group == group) && is_of(outlier, lot)) {
				list_add(f->arena, &outliers, outlier);
				total += (double)outlier->proof.culprit.change;
			}

	list_sort(outliers, compare_sizes);
	for (size_t i = 0; i < outliers.n && below < total / 2; i++) {
		typical = outliers.items[i]->proof.culprit.change;
		below += (double)typical;
	}

	FOR_EACH(outlier, outliers)
		if ((*outlier)->proof.culprit.change >= typical / 3)
			(*outlier)->proof.p_value = fmin((*outlier)->proof.p_value, p_value);
}

/* In each group, and then in all those together in which that has found nothing. */
static void prove_time(Fleet *f, Span all, size_t n_tests)
{
	LIST(Lot) rest = {};
	Span span;
	double p;

	while ((span = take_span(&all, compare_lots)).n > 0) {
		p = shared_p_value(span, n_tests);
		if (p <= SHARED_LEVEL)
			confirm_shared(f, span.lots, span.lots->group, p);
		for (size_t i = 0; i < span.n && p > SHARED_LEVEL; i++)
			list_add(f->arena, &rest, span.lots[i]);
	}

	span = (Span){ rest.items, rest.n };
	p = has_many_groups(span) ? shared_p_value(span, n_tests) : 1;
	if (p <= SHARED_LEVEL)
		confirm_shared(f, span.lots, ANY_GROUP, p);
}

static void prove_shared(Fleet *f)
{
	const Span lots = { f->lots.items, f->lots.n };
	size_t n_tests = 0;
	Span all, span;

	list_sort(f->lots, compare_lots);
	for (all = lots; (span = take_span(&all, compare_lots)).n > 0;)
		n_tests += can_pass(span);
	for (all = lots; (span = take_span(&all, compare_times)).n > 0;)
		n_tests += has_many_groups(span) && can_pass(span);

	for (all = lots; (span = take_span(&all, compare_times)).n > 0;)
		if (can_pass(span))
			prove_time(f, span, n_tests);

	/* One that has its own regression has been told all that the proofs could tell it. */
	FOR_EACH(member, f->members)
		FOR_EACH(outlier, member->outliers) {
			if (isnan(outlier->proof.p_value))
				continue;

			if (!member->is_confirmed && !member->grounds.is_slower)
				member->first_owner = outlier->owner;
			member->is_confirmed = true;
			if (!member->grounds.is_slower)
				list_add(f->arena, &member->proofs, outlier->proof);
		}
}

static int compare_shares(const void *a, const void *b)
{
	return COMPARE(*(const double *)a, *(const double *)b);
}

/* In a large fleet some boot is always far out. Suspects are those above a gap in the ranking. */
static double find_bar(Fleet *f, bool of_phases)
{
	double below = fmax(f->excursions[of_phases].second, MIN_SUSPECT_SHARE / SUSPECT_GAP);
	LIST(double) shares = {};

	FOR_EACH(member, f->members)
		if (!member->is_confirmed)
			list_add(f->arena, &shares, member->suspect_shares[of_phases]);

	list_sort(shares, compare_shares);
	FOR_EACH(share, shares)
		if (*share <= SUSPECT_GAP * below)
			below = fmax(below, *share);

	return SUSPECT_GAP * below;
}

bool fleet_is_small(const Fleet *f)
{
	return f->n_machines <= FEW_MACHINES;
}

void fleet_prove(Fleet *f)
{
	prove_own(f);
	prove_shared(f);
	for (int of_phases = 0; of_phases < 2; of_phases++)
		f->suspect_bars[of_phases] = fleet_is_small(f) ? 0 : find_bar(f, of_phases);
}
