/* SPDX-License-Identifier: GPL-2.0 */
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/checking.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "render/report.h"

static int check_output(const Arguments *args)
{
	if (!args->output || !args->output[0])
		return log_error(
			-EINVAL,
			"report needs a file to write: add -o FILE.html, or -o - for stdout.");
	if (streq(args->output, "-") && args->given & ARG_JSON)
		return log_error(-EINVAL, "--json and -o - both want stdout; give -o a file.");

	/* As after `pevctl report -o *.tar`. */
	if (endswith(args->output, RECORD_SUFFIX) || endswith(args->output, JSON_RECORD_SUFFIX))
		return log_error(-EINVAL, "%s is named like a boot record; give -o a FILE.html.",
				 args->output);

	return 0;
}

static int write_page(const char *path, Check *check)
{
	CLEANUP(buffer_clear) Buffer page = {};

	return report_put(check, &page) ?: file_write_output(path, &page);
}

static int print_outcome(const Arguments *args, const Verdict *verdict)
{
	CLEANUP(json_object_putp) json_object *outcome = json_object_new_object();
	CLEANUP(freep) char *path = text_escape(args->output);

	if (!path)
		return log_oom();

	json_set_string(outcome, "verdict", outcome_name(verdict->outcome));
	json_set_string(outcome, "reason", verdict->reason);
	json_set_string(outcome, "path", path);

	if (args->given & ARG_JSON)
		json_print(outcome);
	else if (isatty(STDOUT_FILENO) && !streq(path, "-"))
		printf("%s: %s\nWrote %s.\n", outcome_name(verdict->outcome), verdict->reason,
		       path);
	return 0;
}

int command_report(const Arguments *args)
{
	CLEANUP(checking_clear) Checking c = {};
	int r = check_output(args) ?: checking_run(&c, args) ?: write_page(args->output, &c.check);

	return r ?: print_outcome(args, &c.check.verdict);
}
