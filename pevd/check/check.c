/* SPDX-License-Identifier: GPL-2.0 */

/* Lets the history's course say which boots are to be compared, and has those judged. */

#include "check/check.h"

#include "base/log.h"
#include "check/budget-uses.h"
#include "check/judge.h"
#include "check/past.h"
#include "history/kind.h"

/* A record has turned out to be damaged, so the course has to be found without it. */
#define TRY_AGAIN 1

typedef struct Check {
	Comparison *comparison;
	const Settings *settings;
	Past *past;
	BootRecord *records[MAX_BOOTS]; /* those of the past that have been read whole */

	Choice choice;
	Judgement judgement;
} Check;

static void check_clear(Check *check)
{
	for (size_t i = 0; i < ELEMENTSOF(check->records); i++)
		boot_record_free(check->records[i]);
	past_free(check->past);
	judgement_clear(&check->judgement);
}

static int judge_choice(Check *check, const Choice *choice, bool may_test, Judgement *out)
{
	Comparison view = *check->comparison;
	const Past *past = check->past;
	BootRecord *records[MAX_BOOTS];

	for (size_t i = 0; i < choice->sizes.boots; i++) {
		size_t boot = choice->boots[i];

		if (boot < past->n && !check->records[boot] &&
		    catalog_read(&check->comparison->catalog, past->entries[boot],
				 BOOT_RECORD_OWNERS, &check->records[boot]) < 0)
			return TRY_AGAIN;

		records[i] = boot < past->n ? check->records[boot] :
					      view.candidates.records[boot - past->n];
	}

	view.is_run = choice->sizes.n_needed > 0;
	view.baseline = (Boots){ .records = records, .n = choice->sizes.baseline };
	view.candidates = (Boots){ .records = records + view.baseline.n,
				   .n = sizes_candidates(choice->sizes) };
	return judge_comparison(&view, check->settings, may_test, out);
}

static size_t count_of(const Judgement *j, const char *key)
{
	return json_length(json_get(j->result, key));
}

static bool has_verdict(const Judgement *j, const char *verdict)
{
	return streq(json_string(j->result, "verdict"), verdict);
}

/* Budgets are for the boot that was asked about, so those of a run must not take their place. */
static bool says_more(const Judgement *wider, const Judgement *single)
{
	if (wider->is_slower)
		return count_of(wider, "budgets") >= count_of(single, "budgets");

	return has_verdict(wider, "inconclusive") && count_of(wider, "findings") > 0 &&
	       !has_verdict(single, "regression");
}

static int judge_run(Check *check, const Choice *choice, bool may_test)
{
	CLEANUP(judgement_clear) Judgement wider = {};
	int r = judge_choice(check, choice, may_test, &wider);

	if (r == 0 && says_more(&wider, &check->judgement)) {
		judgement_clear(&check->judgement);
		check->judgement = wider;
		check->choice = *choice;
		wider = (Judgement){};
	}

	return r;
}

/* One boot is too few to be significant, but those before it may have been as slow. */
static int look_back(Check *check)
{
	static const size_t lengths[] = { SHORTEST_RUN, LONG_RUN, LONGEST_RUN };
	const Course *course = &check->past->course;
	int r = 0;

	if (!course_is_slow(course))
		return course->doubt.sizes.boots > 0 ? judge_run(check, &course->doubt, false) : 0;

	for (size_t i = 0; i < ELEMENTSOF(lengths) && r == 0 && !check->judgement.is_slower; i++) {
		Choice choice;

		course_choose_run(course, lengths[i], &choice);
		r = judge_run(check, &choice, true);
	}

	return r;
}

static void add_onset(const Check *check, json_object *finding)
{
	int owner = metrics_find(check->past->metrics, json_string(finding, "kind"),
				 finding_owner_name(finding), json_string(finding, "phase"));
	bool is_cpu = strstr(json_string(finding, "metric"), "_cpu_");

	if (owner >= 0 && json_get(finding, "p_value"))
		past_add_onset(check->past, &check->choice, owner,
			       is_cpu ? MEASURE_RUNNING : MEASURE_TIME, finding);
}

static void add_onsets(const Check *check)
{
	json_object *result = check->judgement.result, *findings = json_get(result, "findings");

	for (size_t i = 0; i < json_length(findings); i++)
		add_onset(check, json_at(findings, i));

	if (json_object_get_boolean(json_get(json_at(findings, 0), "drift")))
		json_set_string(
			result, "reason",
			"The boots have drifted: they have become slower little by little.");
}

/* Leaves the comparison as the judgement describes it. */
static int hand_over(Check *check)
{
	Comparison *c = check->comparison;
	Boots named = c->candidates;
	int r = 0;

	c->candidates = (Boots){};
	for (size_t i = 0; i < check->choice.sizes.boots && r == 0; i++) {
		size_t boot = check->choice.boots[i], n = check->past->n;
		BootRecord **from = boot < n ? &check->records[boot] : &named.records[boot - n];

		r = boots_add(i < check->choice.sizes.baseline ? &c->baseline : &c->candidates,
			      TAKE_PTR(*from));
	}

	boots_clear(&named);
	return r;
}

static int note_left_out(Comparison *c, const Past *past)
{
	CLEANUP(boot_record_freep) BootRecord *unlike = NULL;

	c->n_unlike = past->n_unlike;
	c->n_unfinished = past->n_unfinished;
	c->accepted = c->accepted ?: past->accepted;
	if (!past->unlike)
		return 0;
	if (catalog_read(&c->catalog, past->unlike, BOOT_RECORD_HEAD, &unlike) < 0)
		return TRY_AGAIN;

	return MIN(kinds_differ(c->candidates.records[0], unlike, &c->unlike), 0);
}

/* If the latest record is damaged, the one before it is judged, and says nothing of that boot. */
static void check_is_latest(const Comparison *c, json_object *result)
{
	if (c->is_latest && catalog_has_lost_later(&c->catalog, c->n_earlier) &&
	    streq(json_string(result, "verdict"), "pass")) {
		json_set_string(result, "verdict", "inconclusive");
		json_set_string(result, "reason", "The latest boot's record cannot be read.");
	}
}

static int check_history(Comparison *c, const Settings *settings, json_object **out)
{
	CLEANUP(check_clear) Check check = { .comparison = c, .settings = settings };
	CLEANUP(freep) char *kind = kind_of_boot(c->candidates.records[0]);
	CLEANUP(history_clear) History history = {};
	int r = kind ? history_of(&c->catalog, &history) : log_error(-ENOMEM, "Out of memory.");

	history.n = c->accepted_is_judged ? 0 : c->n_earlier;
	if (r == 0)
		r = past_read(history, kind, &c->candidates, settings->baseline_boots, &check.past);
	if (r == 0)
		r = note_left_out(c, check.past);
	if (r != 0)
		return r;

	course_choose(&check.past->course, check.past->n, &check.choice);
	r = judge_choice(&check, &check.choice, true, &check.judgement);
	if (r == 0 && c->looks_back && !check.judgement.is_unfinished)
		r = look_back(&check);
	if (r != 0)
		return r;

	add_onsets(&check);
	check_is_latest(c, check.judgement.result);
	*out = TAKE_PTR(check.judgement.result);
	return hand_over(&check);
}

static int check_budget_uses(Comparison *c, const Settings *settings, json_object *result)
{
	CLEANUP(budget_uses_clear) BudgetUses uses = {};
	int r = budget_uses_init(&uses, settings);

	if (r < 0)
		return r;

	for (size_t i = 0; i < c->candidates.n; i++)
		budget_uses_note(&uses, c->candidates.records[i], true);
	for (size_t i = 0; i < c->baseline.n; i++)
		budget_uses_note(&uses, c->baseline.records[i], false);

	/* The gate has not needed the history so far, and does without one that it cannot read. */
	if (budget_uses_lack_a_name(&uses) && !c->has_baseline)
		(void)catalog_open(&c->catalog, c->directory);
	budget_uses_search(&uses, &c->catalog);

	return budget_uses_report(&uses, result);
}

int check_run(Comparison *c, const Settings *settings, json_object **out)
{
	CLEANUP(judgement_clear) Judgement judgement = {};
	int r;

	do
		r = c->has_baseline || c->budgets_only ?
			    judge_comparison(c, settings, true, &judgement) :
			    check_history(c, settings, &judgement.result);
	while (r == TRY_AGAIN);

	r = r ?: check_budget_uses(c, settings, judgement.result);
	if (r < 0)
		return r;

	*out = TAKE_PTR(judgement.result);
	return 0;
}
