/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "cli/checking.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "render/json.h"
#include "render/verdict.h"

#define EXIT_REGRESSION 1
#define EXIT_INCONCLUSIVE 3

static VerdictFormat *format_of(const char *name)
{
	if (streq(name, "junit"))
		return verdict_put_junit;

	return streq(name, "tap") ? verdict_put_tap : verdict_put_text;
}

static int print(VerdictFormat *format, const Verdict *verdict)
{
	CLEANUP(buffer_clear) Buffer text = {};

	format(verdict, &text);
	if (text.error)
		return log_oom();

	fwrite(text.data, 1, text.size, stdout);
	return 0;
}

/* Only a history has a past in which a regression can have been reported. */
static int log_verdict(const Arguments *args, const Check *check)
{
	CLEANUP(reported_clear) Reported reported = {};

	if (!(args->given & (ARG_BASELINE | ARG_BUDGETS_ONLY)))
		reported_load(&reported, check->lineup.directory,
			      !check->lineup.is_fleet &&
				      check->trial.subject->candidates.items[0]->is_soft_reboot);

	return verdict_log(&check->verdict, &reported);
}

int command_check(const Arguments *args)
{
	CLEANUP(checking_clear) Checking c = {};
	const Verdict *verdict = &c.check.verdict;
	int r = checking_run(&c, args);

	if (r != 0)
		return r;

	/* Under a unit the text would be in the journal a second time. */
	if (args->given & ARG_JSON)
		r = json_print_new(json_of_verdict(verdict, false));
	else if (!(args->given & ARG_LOG) || args->given & (ARG_FORMAT | ARG_OUTPUT) ||
		 isatty(STDOUT_FILENO))
		r = print(format_of(args->format), verdict);
	if (r == 0 && args->given & ARG_LOG)
		r = log_verdict(args, &c.check);

	/* A regression must not pass a gate for an error because it could not be logged. */
	if (verdict->outcome == OUTCOME_REGRESSION)
		return EXIT_REGRESSION;

	return r ?: verdict->outcome == OUTCOME_INCONCLUSIVE ? EXIT_INCONCLUSIVE : 0;
}
