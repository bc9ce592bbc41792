/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/verdict.h"

#include "base/log.h"
#include "system/journal.h"

/* The others are counted in PEVD_FINDINGS. */
#define MAX_ENTRIES 5
#define MAX_MACHINES 100
#define PATIENCE_USEC (10 * USEC_PER_SEC)

static void add_machines(JournalEntry *entry, json_object *finding, Buffer *message)
{
	json_object *machines = json_get(finding, "machines");
	CLEANUP(buffer_clear) Buffer names = {};

	verdict_put_machines(machines, MAX_MACHINES, &names);
	journal_entry_add(entry, "PEVD_GROUP", "", json_string(finding, "group"));
	journal_entry_add_number(entry, "PEVD_MACHINE_COUNT", "", json_length(machines));
	journal_entry_add(entry, "PEVD_MACHINES", "", (const char *)names.data ?: "");

	buffer_printf(message, " On ");
	verdict_put_machines(machines, 3, message);
	buffer_printf(message, ".");
}

static void add_finding(JournalEntry *entry, json_object *finding, Buffer *message)
{
	static const char *const keys[] = { "metric",	   "culprit",	   "phase",   "change_ns",
					    "baseline_ns", "candidate_ns", "activity" };
	CLEANUP(buffer_clear) Buffer stack = {};

	for (size_t i = 0; i < ELEMENTSOF(keys); i++)
		if (json_get(finding, keys[i]))
			journal_entry_add(entry, "PEVD_", keys[i], json_string(finding, keys[i]));

	verdict_put_stack(finding, &stack);
	if (stack.size > 0)
		journal_entry_add(entry, "PEVD_STACK", "", (const char *)stack.data);

	buffer_printf(message, " ");
	verdict_put_headline(finding, message);
	if (json_get(finding, "since")) {
		journal_entry_add(entry, "PEVD_SINCE_BOOT_ID", "",
				  json_string(json_get(finding, "since"), "boot_id"));
		buffer_printf(message, " ");
		verdict_put_onset(finding, message);
	}
	if (json_get(finding, "machines"))
		add_machines(entry, finding, message);
}

/* The finding may be NULL. */
static int send_entry(json_object *result, json_object *finding, const Reported *reported)
{
	const char *verdict = json_string(result, "verdict");
	json_object *changes = json_get(finding, "changes") ?: json_get(result, "changes");
	bool regression = streq(verdict, "regression");
	bool is_repeat = regression && reported_has(reported, result, finding);
	CLEANUP(journal_entry_clear) JournalEntry entry = {};
	CLEANUP(buffer_clear) Buffer message = {};

	journal_entry_init(&entry, regression ? JOURNAL_REGRESSION : JOURNAL_CHECK,
			   regression && !is_repeat ? LOG_WARNING : LOG_INFO);
	if (is_repeat)
		journal_entry_add_number(&entry, "PEVD_REPEAT", "", 1);
	journal_entry_add(&entry, "PEVD_VERDICT", "", verdict);
	journal_entry_add_number(&entry, "PEVD_FINDINGS", "",
				 json_length(json_get(result, "findings")));
	buffer_printf(&message, "%s check: %s%s. %s", json_get(result, "groups") ? "Fleet" : "Boot",
		      verdict, is_repeat ? ", as already reported" : "",
		      json_string(result, "reason"));

	if (finding)
		add_finding(&entry, finding, &message);
	for (size_t i = 0; finding && i < json_length(changes); i++)
		buffer_printf(&message, "%s%s", i == 0 ? " What changed: " : "; ",
			      json_string(json_at(changes, i), "text"));

	return journal_entry_send_within(&entry, &message, PATIENCE_USEC);
}

int verdict_log(json_object *result, Reported *reported)
{
	json_object *findings = json_get(result, "findings");
	size_t n = streq(json_string(result, "verdict"), "regression") ? MAX_ENTRIES : 1;
	int r = send_entry(result, json_at(findings, 0), reported);

	for (size_t i = 1; i < MIN(n, json_length(findings)) && r == 0; i++)
		if (!verdict_is_suspect(json_at(findings, i)))
			r = send_entry(result, json_at(findings, i), reported);
	if (r < 0)
		return log_error_errno(r, "Cannot send the verdict to the journal");

	reported_save(reported, result);
	return 0;
}
