/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/span.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/text.h"
#include "cli/explain.h"

bool span_is_wanted(const Arguments *args)
{
	return args->given & (ARG_SINCE | ARG_UNTIL) ||
	       (args->given & ARG_LAST && !args->wants_last_seconds &&
		(args->given & ARG_STORED ||
		 args->last_ns > PROFILE_RECENT_MINUTES * NSEC_PER_MINUTE));
}

int span_open_history(Span *s, const Arguments *args)
{
	if (args->given & ARG_DEBUGINFOD)
		return log_error(
			-EINVAL,
			"--debuginfod names the frames of a record. The history has only the names that they had then.");

	s->now = (int64_t)clock_now(CLOCK_REALTIME);
	return window_open_history(args->directory, &s->history);
}

int span_open(Span *s, const Arguments *args)
{
	WindowRequest request = { args->directory, args->boot, args->since, args->until,
				  args->last_ns };

	return span_open_history(s, args) ?: window_init(&s->window, s->history, &request, s->now);
}

void span_clear(Span *s)
{
	s->history = history_free(s->history);
}

HistoryQuestion span_question(const Window *w, const Arguments *args, HistoryDetail detail)
{
	return excerpt_question(w, detail, args->event, args->unit,
				args->given & ARG_CPU ? (int64_t)args->cpu : -1);
}

int span_note(const Excerpt *e, const Explanation *explanation, json_object *notes)
{
	CLEANUP(freep) char *text = text_escape(explanation_text(explanation));
	CLEANUP(buffer_clear) Buffer cover = {};

	excerpt_put_cover(e, &cover);
	if (!text || explanation->text.error || cover.error)
		return log_oom();

	json_set(notes, KEY_SPAN, json_of_coverage(&e->coverage));
	if (cover.size > 0)
		json_set_string(json_get(notes, KEY_SPAN), KEY_COVER, (const char *)cover.data);
	if (text[0])
		json_set_string(notes, explanation->is_empty ? KEY_EMPTY : KEY_SHORT, text);
	return 0;
}

int span_note_plainly(const Excerpt *e, json_object *notes)
{
	CLEANUP(explanation_clear) Explanation explanation = {};

	excerpt_explain(e, &explanation);
	return span_note(e, &explanation, notes);
}

int span_ask_samples(Span *s, Excerpt *e, const Arguments *args, HistoryDetail detail,
		     json_object *notes)
{
	HistoryQuestion question;
	int r = span_open(s, args);

	if (r < 0)
		return r;

	question = span_question(&s->window, args, detail);
	return excerpt_init(e, &s->window, &question) ?: span_note_plainly(e, notes);
}

int span_rank(const Arguments *args, Ranking *out, bool *is_ns, int64_t *lost, json_object *notes)
{
	CLEANUP(span_clear) Span s = {};
	CLEANUP(excerpt_clear) Excerpt e = {};
	HistoryDetail detail;
	RankBy by;
	int r = excerpt_detail_for(args->event, args->by, &by, &detail);

	r = r ?: span_ask_samples(&s, &e, args, detail, notes);
	if (r < 0)
		return r;

	*is_ns = e.answer.query.counts_ns;
	*lost = e.sampled ? e.sampled->tally.lost : UNKNOWN;
	return excerpt_rank(&e, by, out);
}
