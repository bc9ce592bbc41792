/* SPDX-License-Identifier: GPL-2.0 */
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/checking.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/stored.h"
#include "render/report.h"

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
	int r = stored_check_output(args, "FILE.html") ?: checking_run(&c, args);

	return r ?: write_page(args->output, &c.check) ?: print_outcome(args, &c.check.verdict);
}
