/* SPDX-License-Identifier: GPL-2.0 */

/*
 * A thousand machines, each tested at 0.5%, would raise five false alarms in every run. So there are
 * two tests of the whole fleet, which share that level between them.
 *
 * A rise in one machine's last three boots must outscore nearly every choice of three boots of any
 * machine. This is the permutation test of statistics.c with its maximum taken over the machines
 * too, stepping down as Westfall and Young do, so that one regression does not hide the next.
 *
 * A time may also be far out in the latest boots of too many machines. If nothing has changed, the
 * far boots of a lot are any of its boots, so the count among the new ones is hypergeometric.
 */

#include <math.h>

#include "base/log.h"
#include "check/fleet-parts.h"

#define LASTING_LEVEL (0.8 * SIGNIFICANCE)
#define SHARED_LEVEL (0.2 * SIGNIFICANCE)

/* A suspect is so many times as far out as all that is not one, and at least this much of a boot. */
#define SUSPECT_GAP 2
#define MIN_SUSPECT_SHARE 0.01

/* Of a cause's lots, in one group or in all. */
typedef struct Span {
	const Lot *lots;
	size_t n;
} Span;

static int compare_hits(const void *left, const void *right)
{
	const Hit *a = left, *b = right;

	return COMPARE(a->member, b->member)	   ?:
		       COMPARE(a->cause, b->cause) ?:
						     COMPARE(a->measure, b->measure);
}

static int compare_series(const Lot *a, const Lot *b)
{
	return COMPARE(a->cause, b->cause)	       ?:
		       COMPARE(a->measure, b->measure) ?:
							 COMPARE(a->lasting, b->lasting);
}

static int compare_by_series(const void *a, const void *b)
{
	return compare_series(a, b) ?: COMPARE(((const Lot *)a)->group, ((const Lot *)b)->group);
}

static int compare_by_group(const void *a, const void *b)
{
	return COMPARE(((const Lot *)a)->group, ((const Lot *)b)->group) ?: compare_series(a, b);
}

static int compare_rivals(const void *a, const void *b)
{
	return COMPARE(((const Rival *)b)->score, ((const Rival *)a)->score);
}

static int compare_scores(const void *a, const void *b)
{
	return COMPARE((*(Hit *const *)b)->score, (*(Hit *const *)a)->score);
}

static void sort(Buffer *items, size_t size, int (*compare)(const void *, const void *))
{
	if (items->size > 0)
		qsort(items->data, items->size / size, size, compare);
}

static void confirm(Hit *hit, Proof proof, double p_value)
{
	hit->proof = MAX(hit->proof, proof);
	hit->p_value = fmin(hit->p_value, p_value);
}

static int prove_lasting(Fleet *fleet)
{
	/* By trial: the chance of its choices that score as high, and whether it is out of the test. */
	CLEANUP(freep) double *own = calloc(fleet->n_trials + 1, sizeof(*own));
	CLEANUP(freep) bool *found = calloc(fleet->n_trials + 1, sizeof(*found));
	CLEANUP(buffer_clear) Buffer order = {};
	size_t next = 0;
	double all = 0;

	for (size_t i = 0; i < N_ITEMS(fleet->hits, Hit); i++)
		if (ITEMS(fleet->hits, Hit)[i].trial)
			buffer_put(&order, &(Hit *){ ITEMS(fleet->hits, Hit) + i }, sizeof(Hit *));
	if (!own || !found || order.error)
		return -ENOMEM;

	sort(&order, sizeof(Hit *), compare_scores);
	sort(&fleet->rivals, sizeof(Rival), compare_rivals);

	for (size_t i = 0; i < N_ITEMS(order, Hit *); i++) {
		const Rival *rivals = ITEMS(fleet->rivals, Rival);
		Hit *hit = ITEMS(order, Hit *)[i];
		double p;

		for (; next < N_ITEMS(fleet->rivals, Rival) && rivals[next].score >= hit->score;
		     next++) {
			own[rivals[next].trial] += rivals[next].chance;
			all += found[rivals[next].trial] ? 0 : rivals[next].chance;
		}

		p = fmax(all + (found[hit->trial] ? own[hit->trial] : 0), own[hit->trial]);
		if (p > LASTING_LEVEL)
			continue;

		confirm(hit, PROOF_OWN, p);
		all -= found[hit->trial] ? 0 : own[hit->trial];
		found[hit->trial] = true;
	}

	return 0;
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
static double shared_p_value(const Fleet *fleet, Span span)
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
	return exp(least) * (double)MAX(fleet->n_shared_tests, 1);
}

static Span span_at(const Lot *lots, const Lot *end, int (*compare)(const void *, const void *))
{
	Span span = { lots, 0 };

	while (lots + span.n < end && compare(lots, lots + span.n) == 0)
		span.n++;
	return span;
}

static int compare_any_group(const void *a, const void *b)
{
	return compare_series(a, b);
}

static void confirm_shared(Fleet *fleet, const Lot *lot, double p_value)
{
	const Group *group = ITEMS(fleet->groups, Group) + lot->group;

	for (const Member *m = group->members; m < group->members + group->n_members; m++)
		for (size_t i = 0; i < m->n_hits; i++) {
			Hit *hit = &m->hits[i];

			if (hit->cause == lot->cause && hit->measure == lot->measure &&
			    hit->far_out && !hit->always && (!lot->lasting || hit->n_boots > 1))
				confirm(hit, PROOF_SHARED, p_value);
		}
}

/* In each group, and then in all those together in which that has found nothing. */
static int prove_series(Fleet *fleet, Span all)
{
	CLEANUP(buffer_clear) Buffer rest = {};
	const Lot *end = all.lots + all.n, *lots;
	size_t n;
	double p;

	for (Span span = { all.lots, 0 }; span.lots < end; span.lots += span.n) {
		span = span_at(span.lots, end, compare_by_series);
		p = shared_p_value(fleet, span);
		if (p <= SHARED_LEVEL)
			confirm_shared(fleet, span.lots, p);
		else
			buffer_put(&rest, span.lots, span.n * sizeof(Lot));
	}

	lots = ITEMS(rest, Lot);
	n = N_ITEMS(rest, Lot);
	if (n == 0 || lots[0].group == lots[n - 1].group)
		return rest.error;

	p = shared_p_value(fleet, (Span){ lots, n });
	for (size_t i = 0; i < n && p <= SHARED_LEVEL; i++)
		if (i == 0 || lots[i].group != lots[i - 1].group)
			confirm_shared(fleet, &lots[i], p);
	return rest.error;
}

static int prove_shared(Fleet *fleet)
{
	Lot *lots = ITEMS(fleet->lots, Lot), *end;
	int r = 0;

	if (!lots)
		return 0;

	end = lots + N_ITEMS(fleet->lots, Lot);
	sort(&fleet->lots, sizeof(Lot), compare_by_series);
	for (Span span = { lots, 0 }; span.lots < end; span.lots += span.n) {
		span = span_at(span.lots, end, compare_by_series);
		fleet->n_shared_tests += can_pass(span);
	}
	for (Span span = { lots, 0 }; span.lots < end; span.lots += span.n) {
		span = span_at(span.lots, end, compare_any_group);
		fleet->n_shared_tests += span.lots[0].group != span.lots[span.n - 1].group &&
					 can_pass(span);
	}

	for (Span span = { lots, 0 }; span.lots < end && r == 0; span.lots += span.n) {
		span = span_at(span.lots, end, compare_any_group);
		if (can_pass(span))
			r = prove_series(fleet, span);
	}

	sort(&fleet->lots, sizeof(Lot), compare_by_group);
	for (Lot *lot = lots; lot < end; lot++) {
		Group *group = ITEMS(fleet->groups, Group) + lot->group;

		group->lots = group->lots ?: lot;
		group->n_lots++;
	}
	return r;
}

static bool is_explained(const Member *member, uint32_t cause)
{
	for (size_t i = 0; i < member->n_hits; i++)
		if (member->hits[i].cause == cause && member->hits[i].explained)
			return true;

	return false;
}

bool fleet_is_still_shared(const Fleet *fleet, const Group *group, uint32_t cause)
{
	for (size_t i = 0; i < group->n_lots;) {
		Span span =
			span_at(group->lots + i, group->lots + group->n_lots, compare_by_series);
		CLEANUP(buffer_clear) Buffer rest = {};

		for (const Lot *lot = span.lots; lot < span.lots + span.n; lot++)
			if (lot->cause == cause && lot->member && !is_explained(lot->member, cause))
				buffer_put(&rest, lot, sizeof(*lot));

		if (rest.size > 0 &&
		    shared_p_value(fleet, (Span){ ITEMS(rest, Lot), N_ITEMS(rest, Lot) }) <=
			    SHARED_LEVEL)
			return true;
		i += span.n;
	}

	return false;
}

static bool may_be_suspect(const Fleet *fleet, const Hit *hit, bool of_phases, bool lasting)
{
	/* What a machine has had in each of so many boots is how that machine is. */
	if (hit->always && hit->member->n_before >= MIN_BASELINE)
		return false;

	return hit->proof <= PROOF_SUSPECT && hit->far_out && (!lasting || hit->n_boots >= TRIO) &&
	       (fleet_cause(fleet, hit->cause)->kind == OWNER_PHASE) == of_phases;
}

static int compare_shares(const void *a, const void *b)
{
	return COMPARE((*(Hit *const *)a)->share, (*(Hit *const *)b)->share);
}

/* In a large fleet some boot is always far out. Suspects are those above a gap in the ranking. */
static int find_suspects(Fleet *fleet, bool of_phases, bool lasting)
{
	double below = fmax(fleet->usual[of_phases][lasting], MIN_SUSPECT_SHARE / SUSPECT_GAP);
	CLEANUP(buffer_clear) Buffer order = {};
	bool above = false;

	for (size_t i = 0; i < N_ITEMS(fleet->hits, Hit); i++) {
		Hit *hit = ITEMS(fleet->hits, Hit) + i;

		if (may_be_suspect(fleet, hit, of_phases, lasting))
			buffer_put(&order, &hit, sizeof(hit));
	}
	sort(&order, sizeof(Hit *), compare_shares);

	for (size_t i = 0; i < N_ITEMS(order, Hit *); i++) {
		Hit *hit = ITEMS(order, Hit *)[i];

		above = above || hit->share > SUSPECT_GAP * below;
		below = fmax(below, hit->share);
		if (above && hit->size > SUSPECT_GAP * hit->ordinary)
			hit->proof = PROOF_SUSPECT;
	}

	return order.error;
}

int fleet_prove(Fleet *fleet)
{
	int r;

	sort(&fleet->hits, sizeof(Hit), compare_hits);
	for (size_t i = 0; i < N_ITEMS(fleet->hits, Hit); i++) {
		Hit *hit = ITEMS(fleet->hits, Hit) + i;

		hit->member->hits = hit->member->hits ?: hit;
		hit->member->n_hits++;
	}

	r = prove_lasting(fleet) ?: prove_shared(fleet);
	for (int i = 0; i < 4 && r == 0; i++)
		r = find_suspects(fleet, i & 1, i & 2);

	return r < 0 ? log_error(r, "Out of memory.") : 0;
}
