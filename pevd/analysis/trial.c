/* SPDX-License-Identifier: GPL-2.0 */
/* Lets a history's course say which boots are to be compared, and has those judged. */
#include "analysis/trial.h"

#include "analysis/judge.h"
#include "base/log.h"
#include "store/kind.h"

void trial_clear(Trial *t)
{
	t->metrics = metrics_free(t->metrics);
	t->past = past_free(t->past);
}

static const char *how_candidates_differ(const Trial *t)
{
	const char *how = NULL;

	FOR_EACH(entry, t->subject->candidates)
		how = kinds_differ(t->arena, t->subject->kind, (*entry)->kind) ?: how;
	return how;
}

static const char *say_too_little(const Trial *t, size_t n)
{
	const Past *past = t->past;
	Arena *a = t->arena;
	const char *text = arena_printf(
		a, "Too little history: the baseline has %zu like %s, and needs %d.%s", n,
		n == 1 ? "boot" : "boots", MIN_BASELINE_TO_PASS,
		t->subject->accepted ? " It begins with the boot that was accepted." : "");

	if (past->unlike)
		text = arena_printf(a, "%s %zu unlike left out, as one with %s.", text,
				    past->n_unlike,
				    kinds_differ(a, t->subject->kind, past->unlike->kind));
	if (past->n_unfinished > 0)
		text = arena_printf(a, "%s %zu unfinished left out.", text, past->n_unfinished);
	return text;
}

static int judge_metrics(const Trial *t, Metrics *m, bool may_test, bool with_stacks, Verdict *out)
{
	const char *mixed = how_candidates_differ(t);
	const Subject *s = t->subject;
	Comparison c = {
		.metrics = m,
		.proofs = m->sizes.n_needed > 0 ? (Proofs){} : t->proofs,
		.may_compare = !s->budgets_only && !mixed,
		.may_test = may_test,
		.with_stacks = with_stacks,
		.grounds.budgets_only = s->budgets_only,
	};

	if (mixed)
		c.grounds.obstacle = arena_printf(
			t->arena, "The boots are unlike each other: one has %s.", mixed);
	else if (m->sizes.baseline < MIN_BASELINE_TO_PASS)
		c.grounds.obstacle = say_too_little(t, m->sizes.baseline);
	/* The one before it is judged then, and says nothing of that boot. */
	else if (s->has_lost_latest)
		c.grounds.obstacle = "The latest boot's record cannot be read.";

	return judge(&c, t->settings, t->arena, out);
}

/* Budgets are for the boot that was asked about, so those of a run must not take their place. */
static bool says_more(const Verdict *wider, const Verdict *single)
{
	if (wider->grounds.is_slower)
		return wider->budgets.n >= single->budgets.n;

	return wider->outcome == OUTCOME_INCONCLUSIVE && wider->findings.n > 0 &&
	       single->outcome != OUTCOME_REGRESSION;
}

/* Its verdict becomes the trial's if it is the first, or says more. */
static int try_choice(Trial *t, const Choice *choice, bool may_test)
{
	CLEANUP(metrics_freep) Metrics *m = NULL;
	Verdict verdict;
	int r = past_measure(t->past, choice, &m) ?: judge_metrics(t, m, may_test, false, &verdict);

	if (r != 0 || (t->metrics && !says_more(&verdict, &t->verdict)))
		return r;

	metrics_free(t->metrics);
	t->metrics = TAKE_PTR(m);
	t->verdict = verdict;
	t->choice = *choice;
	t->is_tested = may_test;
	return 0;
}

/* One boot is too few to be significant, but those before it may have been as slow. */
static int look_back(Trial *t)
{
	static const size_t lengths[] = { SHORTEST_RUN, LONG_RUN, LONGEST_RUN };
	const Course *course = &t->past->course;
	int r = 0;

	if (!course_is_slow(course))
		return course->doubt.sizes.boots > 0 ? try_choice(t, &course->doubt, false) : 0;

	for (size_t i = 0; i < ELEMENTSOF(lengths) && r == 0 && !t->verdict.grounds.is_slower;
	     i++) {
		Choice choice;

		course_choose_run(course, lengths[i], &choice);
		r = try_choice(t, &choice, true);
	}

	return r;
}

static void choose_first(const Past *past, Choice *out)
{
	if (past->metrics) {
		course_choose(&past->course, past->n, out);
		return;
	}

	out->sizes = (Sizes){ .boots = past->n_all, .baseline = past->n };
	for (size_t i = 0; i < past->n_all; i++)
		out->boots[i] = i;
}

static void add_onsets(Trial *t)
{
	Verdict *v = &t->verdict;

	FOR_EACH(finding, v->findings) {
		const Culprit *c = &finding->culprit;
		int owner = finding->p_value >= 0 ? metrics_find_culprit(t->past->metrics, c) :
						    -ENOENT;

		if (owner >= 0)
			finding->since =
				past_find_onset(t->past, &t->choice, owner, c->measure, t->arena);
	}

	if (v->findings.n > 0 && v->findings.items->since.is_drift)
		v->reason = VERDICT_HAS_DRIFTED;
}

static int run_once(Trial *t)
{
	Verdict *v = &t->verdict;
	Choice choice;
	int r = past_read(t->subject, t->settings->baseline_boots, &t->past);

	if (r != 0)
		return r;

	choose_first(t->past, &choice);
	past_narrow(t->past, &choice);
	r = try_choice(t, &choice, true);
	if (r == 0 && t->subject->looks_back && !v->grounds.is_unfinished)
		r = look_back(t);

	/* Stacks take longer to read than all the rest, so only the last verdict has them. */
	if (r == 0 && t->with_stacks && v->findings.n > 0)
		r = judge_metrics(t, t->metrics, t->is_tested, true, v);
	if (r != 0)
		return r;

	if (t->past->metrics)
		add_onsets(t);
	v->accepted = t->subject->accepted ? arena_copy(t->arena, t->subject->accepted->boot_id) :
					     NULL;
	v->left_out.unlike = t->past->n_unlike;
	v->left_out.unfinished = t->past->n_unfinished;
	return t->arena->error ? log_oom() : 0;
}

int trial_run(Trial *t)
{
	int r;

	while ((r = run_once(t)) == PAST_HAS_CHANGED)
		trial_clear(t);

	return r;
}
