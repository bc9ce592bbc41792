/* SPDX-License-Identifier: GPL-2.0 */
#include "analysis/excerpt.h"

#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "system/bus-names.h"

HistoryQuestion excerpt_question(const Window *w, HistoryDetail detail, const char *event,
				 const char *unit, int64_t cpu)
{
	HistoryQuestion question = history_question(w->span);

	question.detail = detail;
	question.event = event ?: PEVD_DEFAULT_EVENT;
	question.unit = unit ?: "";
	question.cpu = (int32_t)MIN(cpu, INT32_MAX);
	return question;
}

int excerpt_find(const Excerpt *e, const char *event, const HistorySum **out)
{
	*out = history_sum(&e->answer, event);
	if (*out)
		return 0;

	if (streq(event, OFF_CPU_EVENT))
		return log_error(
			-ENODATA,
			"off_cpu was not collected in that span. It ends with the boot, unless the settings say OffCpu=always.");

	return log_error(
		-ENOENT,
		"No event called \"%s\" ran in that span; pevctl counts lists those that did.",
		event);
}

int excerpt_find_sampled(const Excerpt *e, const char *event, const HistorySum **out)
{
	int r = excerpt_find(e, event, out);

	if (r == 0 && !((*out)->event.flags & HISTORY_EVENT_SAMPLED))
		return log_error(
			-ENODATA,
			"%s was only counted. Define it with period=, hz= or stack to sample it.",
			event);

	return r;
}

int excerpt_find_counted(const Excerpt *e, const char *event, const HistorySum **out)
{
	int r = excerpt_find(e, event, out);

	if (r == 0 && !known((*out)->tally.count))
		return log_error(-ENODATA, "%s has no count; ask for its profile.", event);

	return r;
}

int excerpt_find_recorded(const Excerpt *e, const char *event, const HistorySum **out)
{
	int r = excerpt_find(e, event, out);

	if (r == 0 && !((*out)->event.flags & HISTORY_EVENT_RECORDED))
		return log_error(-ENODATA,
				 "%s is not one of the rare events whose hits are recorded.",
				 event);

	return r;
}

static int check_cpu(const Excerpt *e)
{
	int64_t n_cpus = 0;

	FOR_EACH(sum, e->answer.sums)
		n_cpus = MAX(n_cpus, (int64_t)sum->tally.per_cpu.n);

	if (e->question.cpu >= (n_cpus ?: CPU_FOLDED))
		return log_error(-EINVAL, "There was no CPU %" PRId32 " in that span.",
				 e->question.cpu);

	return 0;
}

int excerpt_init_loosely(Excerpt *e, const Window *w, const HistoryQuestion *question)
{
	const HistorySum *sum;
	int r;

	*e = (Excerpt){ w, *question, .unit = text_escape(question->unit ?: "") };
	if (!e->unit)
		return log_oom();

	e->question.unit = e->unit;
	r = history_ask(w->history, &e->question, &e->answer) ?:
		    coverage_init(&e->coverage, w, &e->answer);
	if (r < 0)
		return log_error_errno(r, "Cannot read the history");
	if (!excerpt_has_data(e))
		return 0;

	sum = question->detail == HISTORY_NO_SAMPLES ? NULL :
						       history_sum(&e->answer, question->event);
	if (sum && sum->event.flags & HISTORY_EVENT_SAMPLED)
		e->sampled = sum;
	return check_cpu(e);
}

int excerpt_init(Excerpt *e, const Window *w, const HistoryQuestion *question)
{
	int r = excerpt_init_loosely(e, w, question);

	if (r < 0 || !excerpt_has_data(e) || question->detail == HISTORY_NO_SAMPLES)
		return r;

	return excerpt_find_sampled(e, question->event, &e->sampled);
}

void excerpt_clear(Excerpt *e)
{
	coverage_clear(&e->coverage);
	history_answer_clear(&e->answer);
	free(TAKE_PTR(e->unit));
}

int excerpt_detail_for(const char *event, const char *by_name, RankBy *by, HistoryDetail *detail)
{
	if (rank_by_parse(by_name, by) < 0)
		return log_error(-EINVAL, RANK_BY_REFUSAL, by_name);
	if (*by == RANK_BY_ADDRESS)
		return log_error(
			-EINVAL,
			"The history keeps no addresses of data; use symbol, object, task or unit.");

	if (!rank_by_needs_names(*by))
		*detail = HISTORY_TASKS;
	else
		*detail = event && streq(event, OFF_CPU_EVENT) ? HISTORY_STACKS : HISTORY_LEAVES;
	return 0;
}
