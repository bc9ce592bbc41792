/* SPDX-License-Identifier: GPL-2.0 */
#include "report/report.h"

#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/judge.h"
#include "cli/report-fleet.h"
#include "cli/verdict.h"

static int check_output(const Arguments *args)
{
	const char *suffix;

	if (!args->output || !args->output[0])
		return log_error(
			-EINVAL,
			"report needs a file to write: add -o FILE.html, or -o - for stdout.");
	if (streq(args->output, "-") && args->given & ARG_JSON)
		return log_error(-EINVAL, "--json and -o - both want stdout; give -o a file.");

	/* As after `pevctl report -o *.json.gz`. */
	suffix = strstr(args->output, BOOT_RECORD_SUFFIX);
	if (suffix && streq(suffix, BOOT_RECORD_SUFFIX))
		return log_error(-EINVAL, "%s is named like a boot record; give -o a FILE.html.",
				 args->output);

	return 0;
}

/* So that the page words a finding as `pevctl check` does. */
static int add_headlines(json_object *findings)
{
	for (size_t i = 0; i < json_length(findings); i++) {
		CLEANUP(buffer_clear) Buffer text = {};

		verdict_put_headline(json_at(findings, i), &text);
		if (text.error)
			return log_error(text.error, "Out of memory.");
		json_set_string(json_at(findings, i), "headline", (const char *)text.data);
	}

	return 0;
}

static void put_gaps(json_object *boots, Buffer *out)
{
	const char *heading = "\nGaps in the records:\n";

	for (size_t i = json_length(boots); i-- > 0;) {
		json_object *boot = json_at(boots, i), *gaps = json_get(boot, "gaps");

		for (size_t k = 0; k < json_length(gaps); k++) {
			if (i + 1 < json_length(boots) && !json_number(json_at(gaps, k), "loss"))
				continue;

			buffer_printf(out, "%s  Boot %.8s: %s\n", heading,
				      json_string(boot, "boot_id"),
				      json_string(json_at(gaps, k), "text"));
			heading = "";
		}
	}
}

static int add_group(const Comparison *c, json_object *result, json_object *groups, Buffer *text)
{
	json_object *group;
	int r = add_headlines(json_get(result, "findings")) ?: report_group(c, result, &group);

	if (r != 0)
		return r;

	json_append(groups, group);
	verdict_put_text(result, text);
	put_gaps(json_get(group, "boots"), text);
	return text->error ? log_error(text->error, "Out of memory.") : 0;
}

static int add_fleet(Fleet *fleet, json_object *result, json_object *items, Buffer *text)
{
	json_object *groups = json_get(result, "groups");
	int r = add_headlines(json_get(result, "findings"));

	for (size_t i = 0; i < json_length(groups) && r == 0; i++)
		r = add_headlines(json_get(json_at(groups, i), "findings"));
	if (r == 0)
		r = report_add_fleet(fleet, result, items);
	if (r != 0)
		return r;

	verdict_put_text(result, text);
	return text->error ? log_error(text->error, "Out of memory.") : 0;
}

static int write_page(const char *path, json_object *groups, const Buffer *text)
{
	CLEANUP(buffer_clear) Buffer page = {};
	bool is_stdout = streq(path, "-");
	int r;

	report_put_page(groups, (const char *)text->data, &page);
	if (page.error)
		return log_error(page.error, "Out of memory.");

	r = is_stdout ? file_write_fd(STDOUT_FILENO, page.data, page.size) :
			file_replace(path, page.data, page.size);
	if (r == 0 || (r == -EPIPE && is_stdout))
		return 0;

	return log_error_errno(r, "Cannot write %s", is_stdout ? "the output" : path);
}

static int print_outcome(const Arguments *args, json_object *result)
{
	CLEANUP(json_object_putp) json_object *outcome = json_object_new_object();
	CLEANUP(freep) char *path = text_escape(args->output);

	if (!path)
		return log_error(-ENOMEM, "Out of memory.");

	json_share(outcome, "verdict", json_get(result, "verdict"));
	json_share(outcome, "reason", json_get(result, "reason"));
	json_set_string(outcome, "path", path);

	if (args->given & ARG_JSON)
		json_print(outcome);
	else if (isatty(STDOUT_FILENO) && !streq(path, "-"))
		printf("%s: %s\nWrote %s.\n", json_string(result, "verdict"),
		       json_string(result, "reason"), path);
	return 0;
}

int command_report(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *groups = json_object_new_array();
	CLEANUP(json_object_putp) json_object *result = NULL;
	CLEANUP(comparison_clear) Comparison comparison = {};
	CLEANUP(buffer_clear) Buffer text = {};
	CLEANUP(fleet_freep) Fleet *fleet = NULL;
	int r = check_output(args) ?: judge_fleet(args, &fleet, &result);

	if (r == 0 && fleet)
		r = add_fleet(fleet, result, groups, &text);
	else if (r == 0)
		r = judge(args, &comparison, &result) ?:
							add_group(&comparison, result, groups, &text);
	if (r == 0)
		r = write_page(args->output, groups, &text);

	return r ?: print_outcome(args, result);
}
