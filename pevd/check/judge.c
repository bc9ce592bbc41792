/* SPDX-License-Identifier: GPL-2.0 */
#include "check/judge.h"

#include <math.h>

#include "base/log.h"
#include "check/findings.h"
#include "history/changes.h"
#include "history/unwatched.h"

/* A count has changed if it has by so much, and beyond all of the baseline. */
#define MIN_COUNT_CHANGE 0.2
#define MIN_COUNT_DIFFERENCE 10

typedef struct Outcome {
	bool tested; /* those that have risen are no mere suspects */
	size_t n_risen;
	bool unfinished, over_budget;
} Outcome;

static void add_boot_ids(json_object *result, const char *key, const Boots *boots)
{
	json_object *list = json_set(result, key, json_object_new_array());

	for (size_t i = 0; i < boots->n; i++)
		json_append(list, json_object_get(json_get(boots->records[i]->json, "boot_id")));
}

static void add_count_change(const Metrics *m, const char *event, json_object *changes)
{
	size_t n = m->sizes.baseline;
	double counts[MAX_BOOTS] = {}, before, after;
	json_object *change;
	CLEANUP(buffer_clear) Buffer text = {};

	for (size_t boot = 0; boot < m->sizes.boots; boot++)
		counts[boot] = metrics_count(m, boot, event, PHASE_RANGE_ALL);

	before = median(counts, n);
	after = median(counts + n, sizes_candidates(m->sizes));
	if (!(fabs(after - before) >= fmax(MIN_COUNT_DIFFERENCE, MIN_COUNT_CHANGE * before)))
		return;
	for (size_t boot = 0; boot < n; boot++)
		if (after > before ? counts[boot] >= after : counts[boot] <= after)
			return;

	buffer_printf(&text, "%s: %.0f -> %.0f", event, before, after);
	change = json_append(changes, json_object_new_object());
	json_set_string(change, "what", "count");
	json_set_string(change, "text", (const char *)text.data ?: "");
	json_set_string(change, "name", event);
	json_set_number(change, "before", (uint64_t)before);
	json_set_number(change, "after", (uint64_t)after);
}

static json_object *find_changes(const Metrics *m)
{
	const BootRecord *last = m->records[m->sizes.boots - 1];
	json_object *changes;

	if (m->sizes.baseline == 0)
		return json_object_new_array();

	changes = changes_between(m->records[m->sizes.baseline - 1], last);
	json_object_object_foreach(json_get(last->json, "events"), name, event)
		if (m->sizes.baseline >= MIN_BASELINE && streq(json_string(event, "unit"), "hits"))
			add_count_change(m, name, changes);

	return changes;
}

/* A count has no owner, and its size is no time, so these come last. */
static void add_count_findings(json_object *findings, json_object *broken)
{
	for (size_t i = 0; i < json_length(broken); i++) {
		json_object *budget = json_at(broken, i), *finding;

		if (!streq(json_string(budget, "kind"), "count"))
			continue;

		finding = json_append(findings, json_object_new_object());
		json_set_string(finding, "metric", "count");
		json_share(finding, "culprit", json_get(budget, "name"));
		json_set_string(finding, "kind", "count");
		json_share(finding, "count", json_get(budget, "value"));
		json_share(finding, "budget", json_get(budget, "limit"));
	}
}

static void put_too_little(const Comparison *c, Buffer *reason)
{
	buffer_printf(reason, "Too little history: the baseline has %zu like %s, and needs %d.",
		      c->baseline.n, c->baseline.n == 1 ? "boot" : "boots", MIN_BASELINE_TO_PASS);
	if (c->accepted)
		buffer_printf(reason, " It begins with the boot that was accepted.");
	if (c->n_unlike > 0)
		buffer_printf(reason, " %zu unlike left out, as one with %s.", c->n_unlike,
			      c->unlike);
	if (c->n_unfinished > 0)
		buffer_printf(reason, " %zu unfinished left out.", c->n_unfinished);
}

static const char *decide(const Comparison *c, const Outcome *outcome, Buffer *reason)
{
	bool slower = outcome->tested && outcome->n_risen > 0;

	if (slower || outcome->unfinished || outcome->over_budget) {
		buffer_printf(reason, "%s",
			      outcome->unfinished ? "The boot did not finish by the deadline." :
			      slower		  ? "Slower than the baseline, beyond its noise." :
						    "Over budget.");
		return "regression";
	}

	if (c->budgets_only) {
		buffer_printf(reason, "Nothing is over its budget.");
		return "pass";
	}

	if (c->mixed)
		buffer_printf(reason, "The boots are unlike each other: one has %s.", c->mixed);
	else if (c->baseline.n < MIN_BASELINE_TO_PASS)
		put_too_little(c, reason);
	else if (outcome->n_risen > 0)
		buffer_printf(
			reason,
			"There are suspects, but too few boots to tell them from noise. Check more together.");
	if (reason->size > 0)
		return "inconclusive";

	buffer_printf(reason, "Nothing is slower than the baseline, beyond its noise.");
	return "pass";
}

static int find(Findings *f, const Comparison *c, const Settings *settings, bool may_test,
		json_object *broken, Outcome *out)
{
	Sizes sizes = f->metrics->sizes;
	int r = 0;

	if (!c->budgets_only && !c->mixed &&
	    sizes.baseline >= (c->is_run ? MIN_RUN_BASELINE : MIN_BASELINE)) {
		if (may_test && least_p_value(sizes) <= SIGNIFICANCE)
			r = detect_rises(f);

		/* Something else that is slow in a few boots can keep a real rise from standing out. */
		out->tested = f->n > 0;
		if (r == 0 && !out->tested)
			r = detect_suspects(f);
	}
	if (r < 0)
		return log_error_errno(r, "Cannot compare the boots");

	out->n_risen = f->n;
	out->unfinished = !c->budgets_only && deadline_check(f);
	budgets_check(f, settings, broken);
	out->over_budget = json_length(broken) > 0;

	r = findings_explain(f);
	if (r == 0 && findings_link(f) < 0)
		r = log_error(-ENOMEM, "Out of memory.");
	return r;
}

void judgement_clear(Judgement *j)
{
	json_object_put(j->result);
	*j = (Judgement){};
}

int judge_comparison(const Comparison *c, const Settings *settings, bool may_test, Judgement *out)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	CLEANUP(json_object_putp) json_object *broken = json_object_new_array();
	CLEANUP(metrics_freep) Metrics *metrics = NULL;
	CLEANUP(findings_clear) Findings findings = {};
	CLEANUP(buffer_clear) Buffer reason = {};
	Outcome outcome = {};
	json_object *left_out;
	int r = metrics_new(c, &metrics);

	if (r == 0 && findings_init(&findings, metrics) < 0)
		r = log_error(-ENOMEM, "Out of memory.");
	if (r == 0)
		r = find(&findings, c, settings, may_test, broken, &outcome);
	if (r != 0)
		return r;

	json_set_string(result, "verdict", decide(c, &outcome, &reason));
	json_set_string(result, "reason", (const char *)reason.data ?: "");
	add_count_findings(json_set(result, "findings", findings_describe(&findings)), broken);
	json_share(result, "budgets", broken);
	json_set(result, "changes", find_changes(metrics));
	json_set(result, "gaps",
		 unwatched_in((const BootRecord *const *)metrics->records, metrics->sizes.boots,
			      metrics->sizes.baseline));
	add_boot_ids(result, "candidates", &c->candidates);
	add_boot_ids(result, "baseline", &c->baseline);
	json_set(result, "accepted",
		 c->accepted ? json_object_new_string(c->accepted->boot_id) : NULL);

	left_out = json_set(result, "left_out", json_object_new_object());
	json_set_number(left_out, "unlike", c->n_unlike);
	json_set_number(left_out, "unfinished", c->n_unfinished);
	json_set_number(left_out, "unreadable", c->n_unreadable + c->catalog.n_skipped);

	*out = (Judgement){ TAKE_PTR(result), outcome.tested, outcome.unfinished };
	return 0;
}
