/* SPDX-License-Identifier: GPL-2.0 */
#include "render/verdict.h"

#include <inttypes.h>

#include "base/log.h"
#include "system/journal.h"

/* The others are counted in PEVD_FINDINGS. */
#define MAX_ENTRIES 5
#define MAX_MACHINES 100
#define PATIENCE_USEC (10 * USEC_PER_SEC)

static void add_text(JournalEntry *entry, const char *field, const char *text)
{
	if (text)
		journal_entry_add(entry, field, "", text);
}

static void add_time(JournalEntry *entry, const char *field, int64_t ns)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRId64, ns);
	add_text(entry, field, known(ns) ? text : NULL);
}

static void add_machines(JournalEntry *entry, const Whereabouts *where, Buffer *message)
{
	CLEANUP(buffer_clear) Buffer names = {};

	verdict_put_machines(where->machines, MAX_MACHINES, &names);
	journal_entry_add_number(entry, "PEVD_GROUP", "", where->group);
	journal_entry_add_number(entry, "PEVD_MACHINE_COUNT", "", where->machines.n);
	add_text(entry, "PEVD_MACHINES", (const char *)names.data);

	buffer_printf(message, " On ");
	verdict_put_machines(where->machines, 3, message);
	buffer_printf(message, ".");
}

/* The culprit if it is one, or else the largest that is listed under it. */
static void add_cause(JournalEntry *entry, const Finding *f)
{
	const Culprit *cause = &f->culprit;

	for (size_t i = 0; i < f->effects.n && cause->kind != OWNER_CAUSE; i++)
		cause = &f->effects.items[i];
	if (cause->kind != OWNER_CAUSE)
		return;

	add_text(entry, "PEVD_CAUSE", cause->name);
	add_text(entry, "PEVD_CAUSE_KIND", cause->cause_kind);
	add_text(entry, "PEVD_CAUSE_TEXT", cause->text);
}

static void add_finding(JournalEntry *entry, const Finding *f, Buffer *message)
{
	CLEANUP(buffer_clear) Buffer stack = {};

	add_text(entry, "PEVD_METRIC", culprit_metric(&f->culprit));
	add_text(entry, "PEVD_CULPRIT", finding_name(f));
	if (f->culprit.kind != OWNER_COUNT) {
		add_text(entry, "PEVD_PHASE", phase_name(f->culprit.phase));
		add_time(entry, "PEVD_CHANGE_NS", f->culprit.change);
		add_time(entry, "PEVD_BASELINE_NS", f->baseline);
		add_time(entry, "PEVD_CANDIDATE_NS", f->candidate);
		add_text(entry, "PEVD_ACTIVITY", activity_name(f->activity));
	}
	add_cause(entry, f);
	verdict_put_stack(f, &stack);
	add_text(entry, "PEVD_STACK", (const char *)stack.data);
	add_text(entry, "PEVD_SINCE_BOOT_ID", f->since.boot_id);

	buffer_printf(message, " ");
	verdict_put_headline(f, message);
	if (f->since.boot_id) {
		buffer_printf(message, " ");
		verdict_put_onset(f, message);
	}
	if (f->where.machines.n > 0)
		add_machines(entry, &f->where, message);
}

/* The finding may be NULL. */
static int send_entry(const Verdict *v, const Finding *finding, Reported *reported)
{
	bool regression = v->outcome == OUTCOME_REGRESSION;
	bool is_repeat = regression && reported_has(reported, v, finding);
	Changes changes = !finding ? (Changes){} : finding->example ? finding->changes : v->changes;
	CLEANUP(journal_entry_clear) JournalEntry entry = {};
	CLEANUP(buffer_clear) Buffer message = {};

	journal_entry_init(&entry, regression ? JOURNAL_REGRESSION : JOURNAL_CHECK,
			   regression && !is_repeat ? LOG_WARNING : LOG_INFO);
	if (is_repeat)
		journal_entry_add_number(&entry, "PEVD_REPEAT", "", 1);
	add_text(&entry, "PEVD_VERDICT", outcome_name(v->outcome));
	journal_entry_add_number(&entry, "PEVD_FINDINGS", "", v->findings.n);
	buffer_printf(&message, "%s check: %s%s. %s", v->groups.n > 0 ? "Fleet" : "Boot",
		      outcome_name(v->outcome), is_repeat ? ", as already reported" : "",
		      v->reason);

	if (finding)
		add_finding(&entry, finding, &message);
	FOR_EACH(change, changes)
		buffer_printf(&message, "%s%s", change == changes.items ? " What changed: " : "; ",
			      change->text);

	return journal_entry_send_within(&entry, &message, PATIENCE_USEC);
}

int verdict_log(const Verdict *v, Reported *reported)
{
	size_t n = v->outcome == OUTCOME_REGRESSION ? MAX_ENTRIES : 1;
	int r = send_entry(v, list_first(v->findings), reported);

	for (size_t i = 1; i < MIN(n, v->findings.n) && r == 0; i++)
		if (!v->findings.items[i].is_suspect)
			r = send_entry(v, &v->findings.items[i], reported);
	if (r < 0)
		return log_error_errno(r, "Cannot send the verdict to the journal");

	reported_save(reported, v);
	return 0;
}
