/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/judge.h"
#include "cli/verdict.h"

#define EXIT_REGRESSION 1
#define EXIT_INCONCLUSIVE 3

static VerdictFormat *format_of(const char *name)
{
	if (streq(name, "text"))
		return verdict_put_text;
	if (streq(name, "junit"))
		return verdict_put_junit;

	return streq(name, "tap") ? verdict_put_tap : NULL;
}

static int print(VerdictFormat *format, json_object *result)
{
	CLEANUP(buffer_clear) Buffer text = {};

	format(result, &text);
	if (text.error)
		return log_error(text.error, "Out of memory.");

	fwrite(text.data, 1, text.size, stdout);
	return 0;
}

/* Only a history has a past in which a regression can have been reported. */
static int log_verdict(const Arguments *args, const Comparison *c, bool is_fleet,
		       json_object *result)
{
	CLEANUP(reported_clear) Reported reported = {};

	if (!args->baseline && !c->budgets_only)
		reported_load(&reported, is_fleet ? args->names[0] : c->directory);

	return verdict_log(result, &reported);
}

int command_check(const Arguments *args)
{
	VerdictFormat *format = format_of(args->format ?: "text");
	CLEANUP(comparison_clear) Comparison comparison = {};
	CLEANUP(json_object_putp) json_object *result = NULL;
	CLEANUP(fleet_freep) Fleet *fleet = NULL;
	const char *verdict;
	int r;

	if (!format)
		return log_error(-EINVAL,
				 "There is no format called \"%s\"; use text, junit or tap.",
				 args->format);
	if (args->format && args->given & ARG_JSON)
		return log_error(-EINVAL, "--json and --format exclude each other.");

	r = judge_fleet(args, &fleet, &result);
	if (r == 0 && !fleet)
		r = judge(args, &comparison, &result);
	if (r < 0)
		return r;

	/* Under a unit the text would be in the journal a second time. */
	if (args->given & ARG_JSON)
		json_print(result);
	else if (!(args->given & ARG_LOG) || args->format || isatty(STDOUT_FILENO))
		r = print(format, result);
	if (r == 0 && args->given & ARG_LOG)
		r = log_verdict(args, &comparison, fleet, result);

	/* A regression must not pass a gate for an error because it could not be logged. */
	verdict = json_string(result, "verdict");
	if (streq(verdict, "regression"))
		return EXIT_REGRESSION;

	return r ?: streq(verdict, "inconclusive") ? EXIT_INCONCLUSIVE : 0;
}
