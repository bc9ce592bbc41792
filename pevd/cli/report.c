/* SPDX-License-Identifier: GPL-2.0 */
#include "base/file.h"
#include "base/log.h"
#include "base/progress.h"
#include "base/text.h"
#include "cli/checking.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/json.h"
#include "cli/span.h"
#include "cli/stored.h"
#include "render/report.h"

/* A week has one for each hour, and a day one for each ten minutes. */
#define MAX_INTERVALS 180
#define MAKING "Making the report"

static int make_page(const Arguments *args, Checking *c, Buffer *page)
{
	CLEANUP(progress_end) Progress progress = {};

	progress_begin(&progress, MAKING, 0);
	return checking_run(c, args) ?: report_put(&c->check, page);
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

static int report_span(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *outcome = json_object_new_object();
	CLEANUP(buffer_clear) Buffer page = {};
	CLEANUP(span_clear) Span s = {};
	CLEANUP(intervals_clear) Intervals t = {};
	CLEANUP(progress_end) Progress progress = {};
	HistoryQuestion question;
	const HistorySum *sum;
	int r;

	if (args->given & (ARG_BASELINE | ARG_CONFIG))
		return log_error(
			-EINVAL,
			"The report of a span judges no boots, so it takes no --baseline or --config.");

	progress_begin(&progress, MAKING, 0);
	r = span_open(&s, args);
	if (r < 0)
		return r;

	question = span_question(&s.window, args, HISTORY_STACKS);
	r = intervals_init(&t, &s.window, &question, MAX_INTERVALS);
	if (r == 0 && (args->event || args->unit) && excerpt_has_data(&t.excerpt))
		r = excerpt_find_sampled(&t.excerpt, question.event, &sum);
	r = r ?: span_note_plainly(&t.excerpt, outcome) ?: report_put_span(&t, &page);
	progress_end(&progress);
	r = r ?: file_write_output(args->output, &page);
	if (r < 0)
		return r;

	explain_set(outcome, "path", "%s", args->output);
	if (args->given & ARG_JSON) {
		json_print(outcome);
	} else if (isatty(STDOUT_FILENO) && !streq(args->output, "-")) {
		explain_print_cover(outcome, stdout);
		printf("Wrote %s.\n", json_string(outcome, "path"));
	}

	explain_tell(outcome, NULL);
	return 0;
}

int command_report(const Arguments *args)
{
	CLEANUP(checking_clear) Checking c = {};
	CLEANUP(buffer_clear) Buffer page = {};
	int r = stored_check_output(args, "FILE.html");

	if (r < 0 || args->given & ARG_SPAN)
		return r ?: report_span(args);
	if (args->given & ARG_SAMPLES)
		return log_error(
			-EINVAL,
			"--event, --unit and --cpu are for the report of a span; add --since or --last.");

	r = make_page(args, &c, &page) ?: file_write_output(args->output, &page);
	return r ?: print_outcome(args, &c.check.verdict);
}
