/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/fleet-merge.h"

#include "analysis/fleet-survey.h"
#include "store/kind.h"

/* Of an owner, in the whole fleet. */
typedef struct Tally {
	size_t n_findings, n_effects;
	size_t position; /* among the whole's findings, plus 1 */
} Tally;

typedef struct Merger {
	Fleet *fleet;
	Arena *arena;
	Docket *docket;
	LIST(Tally) tallies; /* by owner */
} Merger;

static Tally *tally_of(Merger *m, const Culprit *culprit)
{
	static Tally lost;
	uint32_t owner = fleet_host_of(m->fleet, culprit);

	while (m->tallies.n <= owner && !m->arena->error)
		list_add(m->arena, &m->tallies, {});
	return owner < m->tallies.n ? &m->tallies.items[owner] : &lost;
}

/* An effect is shared by the machines that have its culprit, and a few more have it alone by chance. */
static void drop_stray_effects(Merger *m)
{
	size_t n = 0;

	FOR_EACH(claim, m->docket->claims) {
		tally_of(m, &claim->finding.culprit)->n_findings++;
		FOR_EACH(effect, claim->finding.effects)
			if (effect->kind != OWNER_CAUSE)
				tally_of(m, effect)->n_effects++;
	}

	FOR_EACH(claim, m->docket->claims) {
		const Tally *tally = tally_of(m, &claim->finding.culprit);

		if (claim->kind != CLAIM_SHARED || tally->n_effects <= tally->n_findings)
			m->docket->claims.items[n++] = *claim;
	}

	m->docket->claims.n = n;
}

static int64_t size_of(const Claim *claim)
{
	return or_zero(claim->finding.culprit.change);
}

static int compare_claims(const void *left, const void *right)
{
	const Claim *a = left, *b = right;
	int order = COMPARE(a->member->group, b->member->group) ?: COMPARE(a->owner, b->owner);

	return order ?: COMPARE(size_of(b), size_of(a)) ?: COMPARE(a->member, b->member);
}

static int rank_of(const Claim *claim)
{
	return claim->kind == CLAIM_CHANCE ?
		       0 :
		       1 + 4 * (claim->kind > CLAIM_SUSPECT) + 2 * claim->has_stacks +
			       (claim->finding.culprit.kind != OWNER_CAUSE);
}

/* The middle one of those that are best known. NULL if chance explains them all. */
static const Claim *find_typical(const Claim *claims, size_t n)
{
	size_t n_best = 0;
	int best = 0;

	for (size_t i = 0; i < n; i++)
		best = MAX(best, rank_of(&claims[i]));
	for (size_t i = 0; i < n; i++)
		n_best += rank_of(&claims[i]) == best;

	for (size_t i = 0, skip = (n_best - 1) / 2; i < n && best > 0; i++)
		if (rank_of(&claims[i]) == best && skip-- == 0)
			return &claims[i];

	return NULL;
}

/* A machine may come twice: alone and pooled, or with a unit in two phases. */
static void add_machines(Arena *arena, Machines *to, Machines machines)
{
	FOR_EACH(machine, machines) {
		bool is_listed = false;

		FOR_EACH(listed, *to)
			is_listed |= *listed == *machine;
		if (!is_listed)
			list_add(arena, to, *machine);
	}
}

/* Machines that fall just short of the fleet's test, but have the same culprit, are among its machines. */
static void add_finding(Merger *m, Verdict *group, Claim *claims, size_t n)
{
	const Claim *typical = find_typical(claims, n);
	Finding finding;

	if (!typical)
		return;

	finding = typical->finding;
	finding.source = typical->member;
	finding.example = typical->machines.items[typical->machines.n - 1];
	finding.is_suspect = typical->kind == CLAIM_SUSPECT;
	finding.where.group = group->group;

	for (Claim *claim = claims; claim < claims + n; claim++)
		if (claim->kind > CLAIM_SUSPECT || size_of(claim) >= size_of(typical) / 3) {
			add_machines(m->arena, &finding.where.machines, claim->machines);
			claim->kind = MAX(claim->kind, CLAIM_SUSPECT);
		}

	list_add(m->arena, &group->findings, finding);
}

/* It has the worst value. */
static void add_budget(Arena *arena, BrokenBudgets *to, const BrokenBudget *budget, bool of_group)
{
	BrokenBudget *known = NULL;

	FOR_EACH(other, *to)
		if (other->kind == budget->kind && streq(other->name, budget->name))
			known = other;
	if (!known) {
		list_add(arena, to, { budget->kind, budget->name, budget->limit, 0, {} });
		known = list_last(*to);
	}
	if (arena->error)
		return;

	if (budget->value > known->value) {
		known->value = budget->value;
		known->where.group = budget->where.group;
	}
	add_machines(arena, &known->where.machines, budget->where.machines);
	if (of_group)
		list_add(arena, &known->where.groups, (int64_t)budget->where.group);
}

/* A count has no size, and so comes last. */
static int compare_findings(const void *left, const void *right)
{
	const Finding *a = left, *b = right;
	int order = COMPARE(a->is_suspect, b->is_suspect);

	order = order ?: COMPARE(b->culprit.change, a->culprit.change);
	return order ?: strcmp(a->culprit.name, b->culprit.name);
}

/* Its grounds are all of its members', but for the rises that have not been confirmed. */
static void decide_group(const Merger *m, Verdict *group)
{
	Grounds *g = &group->grounds;

	FOR_EACH(member, m->fleet->members)
		if (member->group + 1 == group->group && !member->subject->is_pooled) {
			g->is_unfinished |= member->grounds.is_unfinished;
			g->is_over_budget |= member->grounds.is_over_budget;
			g->obstacle = g->obstacle ?: member->grounds.obstacle;
		}

	FOR_EACH(finding, group->findings) {
		g->has_suspects |= finding->is_suspect;
		g->is_slower |= !finding->is_suspect && finding->p_value >= 0;
	}

	verdict_decide(group);
	if (group->findings.n > 0 && group->findings.items->since.is_drift &&
	    !group->findings.items->is_suspect)
		group->reason = VERDICT_HAS_DRIFTED;
}

static Verdict merge_group(Merger *m, size_t position, Claim *claims, size_t n)
{
	const Group *from = &m->fleet->lineup->groups.items[position];
	Verdict group = { .group = position + 1,
			  .kind = kind_describe(m->arena, from->kind),
			  .n_machines = from->n_machines };

	FOR_EACH(entry, from->compared)
		group.n_boots += !(*entry)->is_damaged;

	for (size_t i = 0, end = 0; i < n; i = end) {
		while (end < n && claims[end].owner == claims[i].owner)
			end++;
		add_finding(m, &group, claims + i, end - i);
	}

	FOR_EACH(member, m->fleet->members) {
		bool is_named = member->is_confirmed || member->group != position ||
				!member->grounds.is_slower;

		for (size_t i = 0; i < n && !is_named; i++)
			is_named = claims[i].member == member && claims[i].kind > CLAIM_CHANCE;
		if (!is_named)
			add_machines(m->arena, &group.unconfirmed, member->subject->machines);
	}

	FOR_EACH(item, m->docket->budgets)
		if (item->member->group == position) {
			item->budget.where =
				(Whereabouts){ item->member->subject->machines, group.group, {} };
			add_budget(m->arena, &group.budgets, &item->budget, false);
		}

	verdict_add_counts(m->arena, &group);
	list_sort(group.findings, compare_findings);
	decide_group(m, &group);
	return group;
}

/* The first group to have it is the largest, and gives the figures unless it only suspects it. */
static void add_to_whole(Merger *m, Verdict *whole, const Finding *finding)
{
	Tally *tally = tally_of(m, &finding->culprit);
	bool is_first = tally->position == 0;
	Whereabouts where;
	Finding *known;

	if (is_first) {
		list_add(m->arena, &whole->findings, {});
		tally->position = whole->findings.n;
	}
	if (m->arena->error)
		return;

	known = &whole->findings.items[tally->position - 1];
	where = known->where;
	if (is_first || known->is_suspect > finding->is_suspect) {
		*known = *finding;
		where.group = finding->where.group;
	}

	FOR_EACH(machine, finding->where.machines)
		list_add(m->arena, &where.machines, *machine);
	list_add(m->arena, &where.groups, (int64_t)finding->where.group);
	known->where = where;
}

static void decide_whole(Arena *arena, Verdict *whole)
{
	const Verdict *worst = whole->groups.items;
	size_t n = 0;

	FOR_EACH(group, whole->groups)
		worst = group->outcome > worst->outcome ? group : worst;
	FOR_EACH(group, whole->groups)
		n += group->outcome == worst->outcome;

	whole->outcome = worst->outcome;
	whole->reason = worst->reason;
	if (whole->groups.n > 1 && worst->outcome != OUTCOME_PASS)
		whole->reason = arena_printf(arena, "Of %zu groups, %zu %s.", whole->groups.n, n,
					     worst->outcome == OUTCOME_INCONCLUSIVE ?
						     "cannot be passed yet" :
					     n == 1 ? "has a regression" :
						      "have a regression");
}

void fleet_merge(Fleet *f, Docket *docket, Verdict *out)
{
	Merger m = { f, f->arena, docket, {} };
	size_t end = 0;

	*out = (Verdict){ .gaps = f->gaps, .n_machines = f->n_machines };
	out->left_out.unlike = f->lineup->n_unlike;
	out->left_out.unfinished = f->lineup->n_unfinished;
	drop_stray_effects(&m);
	list_sort(docket->claims, compare_claims);

	for (size_t i = 0; i < f->lineup->groups.n; i++) {
		size_t first = end;
		Verdict group;

		while (end < docket->claims.n && docket->claims.items[end].member->group == i)
			end++;
		group = merge_group(&m, i, end > first ? docket->claims.items + first : NULL,
				    end - first);

		FOR_EACH(finding, group.findings)
			if (finding->culprit.kind != OWNER_COUNT)
				add_to_whole(&m, out, finding);
		FOR_EACH(budget, group.budgets)
			add_budget(m.arena, &out->budgets, budget, true);
		out->n_boots += group.n_boots;
		list_add(m.arena, &out->groups, group);
	}

	verdict_add_counts(m.arena, out);
	list_sort(out->findings, compare_findings);
	if (out->groups.n > 0)
		decide_whole(m.arena, out);
}
