/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/fleet.h"

#include "analysis/fleet-merge.h"
#include "analysis/fleet-proof.h"
#include "analysis/fleet-survey.h"
#include "base/log.h"
#include "base/progress.h"

/* A machine's stacks take as long to read as fifty records' times, so not all machines get them. */
#define MAX_WITH_STACKS 64
#define MAX_WITH_STACKS_FOR_AN_OWNER 16

void fleet_clear(Fleet *f)
{
	pool_clear(&f->names);
	table_clear(&f->owners);
}

int fleet_try(const Fleet *f, const Member *member, bool with_stacks, Arena *arena, Trial *out)
{
	*out = (Trial){ member->subject, f->settings, arena,
			member->proofs,	 with_stacks, .past = NULL };
	return trial_run(out);
}

static void add_gaps(Fleet *f, const Member *member, UnwatchedList gaps)
{
	FOR_EACH(gap, gaps) {
		Unwatched *row = unwatched_add(f->arena, &f->gaps, gap);

		if (row && gap->after > 0)
			list_add(f->arena, &row->machines, member->subject->machines.items[0]);
	}
}

static int try_first(Fleet *f, Member *member, BudgetUses *uses)
{
	CLEANUP(arena_clear) Arena arena = {};
	CLEANUP(trial_clear) Trial trial = {};
	int r = fleet_try(f, member, false, &arena, &trial) ?: fleet_survey(f, member, &trial);

	if (r != 0)
		return r;

	member->grounds.obstacle = arena_copy(f->arena, member->grounds.obstacle);
	if (!member->subject->is_pooled) {
		add_gaps(f, member, trial.verdict.gaps);
		budget_uses_note_metrics(uses, trial.metrics);
	}

	return 0;
}

static int survey(Fleet *f, BudgetUses *uses)
{
	CLEANUP(progress_end) Progress progress = {};
	int r = 0;

	progress_begin(&progress, "Checking the machines", f->members.n);
	for (size_t i = 0; i < f->members.n && r == 0; i++) {
		r = try_first(f, &f->members.items[i], uses);
		progress_step(&progress);
	}

	return r;
}

/* Returns false for a finding that does not stand at all. */
static bool find_kind(const Fleet *f, const Member *member, const Trial *trial,
		      const Finding *finding, ClaimKind *out)
{
	Standing standing = fleet_weigh(trial, finding);

	if (standing == STANDING_CERTAIN || (standing == STANDING_TESTED && member->is_confirmed))
		*out = standing == STANDING_TESTED && member->proofs.n > 0 ? CLAIM_SHARED :
									     CLAIM_OWN;
	else
		*out = standing == STANDING_TESTED && !fleet_is_small(f) ? CLAIM_CHANCE :
									   CLAIM_SUSPECT;

	if (standing == STANDING_SUSPECT)
		return fleet_share_of(trial, finding) >
		       f->suspect_bars[finding->culprit.kind == OWNER_PHASE];
	return standing != STANDING_NONE;
}

/* A pool can be slower though some of its machines are not. */
static Machines machines_with(Fleet *f, const Trial *trial, const Culprit *c)
{
	const Machines all = trial->subject->machines;
	Metrics *m = trial->metrics;
	int id = all.n > 1 ? metrics_find_culprit(m, c) : -ENOENT;
	Machines slow = {};
	double bar;

	if (id < 0)
		return all;

	bar = metrics_baseline(m, id, c->measure) + (double)or_zero(c->change) / 3;
	FOR_EACH(machine, all)
		for (size_t i = m->sizes.baseline; i < m->sizes.boots; i++)
			if (metrics_series(m, id, c->measure)[i] >= bar &&
			    streq((*machine)->machine_id       ?:
					  (*machine)->hostname ?:
								 "",
				  m->boots[i]->machine_id	?:
					  m->boots[i]->hostname ?:
								  "")) {
				list_add(f->arena, &slow, *machine);
				break;
			}

	return slow.n > 0 ? slow : all;
}

static int try_again(Fleet *f, const Member *member, bool with_stacks, Docket *docket)
{
	CLEANUP(trial_clear) Trial trial = {};
	int r = fleet_try(f, member, with_stacks, f->arena, &trial);

	if (r != 0)
		return r;

	FOR_EACH(finding, trial.verdict.findings) {
		Claim claim = { member, .owner = fleet_host_of(f, &finding->culprit),
				.has_stacks = with_stacks, .finding = *finding };

		claim.machines = machines_with(f, &trial, &finding->culprit);
		claim.finding.changes = trial.verdict.changes;
		if (finding->culprit.kind != OWNER_COUNT &&
		    find_kind(f, member, &trial, finding, &claim.kind))
			list_add(f->arena, &docket->claims, claim);
	}

	FOR_EACH(budget, trial.verdict.budgets)
		if (!member->subject->is_pooled)
			list_add(f->arena, &docket->budgets, { member, *budget });
	return 0;
}

static bool is_named(const Fleet *f, const Member *member)
{
	return member->is_confirmed || member->is_certain ||
	       (member->grounds.is_slower && fleet_is_small(f)) ||
	       member->suspect_shares[false] > f->suspect_bars[false] ||
	       member->suspect_shares[true] > f->suspect_bars[true];
}

static int gather(Fleet *f, Docket *docket)
{
	CLEANUP(freep) size_t *n_of_owner = calloc(f->owners.n + 1, sizeof(*n_of_owner));
	CLEANUP(progress_end) Progress progress = {};
	size_t n = 0;
	int r = n_of_owner ? 0 : log_oom();

	progress_begin(&progress, "Finding the causes on each machine", f->members.n);
	/* The figures that are shown are of a confirmed one, so those have first call on stacks. */
	for (int confirmed = 1; confirmed >= 0; confirmed--)
		FOR_EACH(member, f->members) {
			bool with_stacks;

			if (r != 0 || member->is_confirmed != confirmed)
				continue;

			with_stacks = is_named(f, member) && n < MAX_WITH_STACKS &&
				      n_of_owner[member->first_owner]++ <
					      MAX_WITH_STACKS_FOR_AN_OWNER;
			n += with_stacks;
			if (is_named(f, member) || member->grounds.is_slower)
				r = try_again(f, member, with_stacks, docket);
			progress_step(&progress);
		}

	return r;
}

int fleet_check(Fleet *f, BudgetUses *uses, Verdict *out)
{
	Docket docket = {};
	int r;

	pool_init(&f->names);
	f->owners = (Table){ .item_size = sizeof(OwnerKey), .key_size = sizeof(OwnerKey) };
	FOR_EACH(group, f->lineup->groups) {
		f->n_machines += group->n_machines;
		FOR_EACH(subject, group->subjects)
			list_add(f->arena, &f->members,
				 { .subject = subject, .group = group - f->lineup->groups.items });
	}
	if (f->members.n == 0)
		return f->arena->error ?
			       log_oom() :
			       log_error(-ENOENT, "None of the boots to be judged can be read.");

	r = survey(f, uses);
	if (r != 0)
		return r;

	fleet_prove(f);
	r = gather(f, &docket);
	if (r != 0)
		return r;

	fleet_merge(f, &docket, out);
	return f->arena->error ? log_oom() : 0;
}
