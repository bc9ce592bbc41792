/* SPDX-License-Identifier: GPL-2.0 */
#include "worker/recall.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "base/text.h"
#include "render/excerpt.h"
#include "worker/privileges.h"

typedef struct Recall {
	char *const *words;
	History *history;
	Window window;
	Excerpt excerpt;
	Buffer reply;
} Recall;

static void recall_clear(Recall *c)
{
	buffer_clear(&c->reply);
	excerpt_clear(&c->excerpt);
	history_free(c->history);
}

static const char *text_of(const Recall *c, RecallWord word)
{
	return c->words[word][0] ? c->words[word] : NULL;
}

static uint64_t number_of(const Recall *c, RecallWord word)
{
	return strtoull(c->words[word], NULL, 10);
}

static void put_string(Recall *c, char type, const char *text)
{
	buffer_put(&c->reply, &type, 1);
	buffer_put_string(&c->reply, text);
}

static void put_number(Recall *c, char type, uint64_t number)
{
	buffer_put(&c->reply, &type, 1);
	buffer_put_u64(&c->reply, number);
}

static void put_close(Recall *c)
{
	buffer_put(&c->reply, &(char){ RECALL_CLOSE }, 1);
}

/* Of an a{sv}. put_close() twice ends it. */
static void open_entry(Recall *c, const char *key, const char *type)
{
	put_string(c, 'e', "sv");
	put_string(c, 's', key);
	put_string(c, 'v', type);
}

static void put_entry(Recall *c, const char *key, char type, const char *text, uint64_t number)
{
	open_entry(c, key, (char[]){ type, '\0' });
	if (type == 's')
		put_string(c, type, text);
	else
		put_number(c, type, number);
	put_close(c);
	put_close(c);
}

static int ask(Recall *c, HistoryDetail detail)
{
	HistoryQuestion question = excerpt_question(
		&c->window, detail, text_of(c, RECALL_EVENT), text_of(c, RECALL_UNIT),
		text_of(c, RECALL_CPU) ? (int64_t)MIN(number_of(c, RECALL_CPU), INT32_MAX) : -1);

	return excerpt_init(&c->excerpt, &c->window, &question);
}

static int answer_counts(Recall *c)
{
	const char *event = text_of(c, RECALL_EVENT);
	const HistorySum *only = NULL;
	int r = ask(c, HISTORY_NO_SAMPLES);

	if (r == 0 && event && excerpt_has_data(&c->excerpt))
		r = excerpt_find_counted(&c->excerpt, event, &only);
	if (r < 0)
		return r;

	put_string(c, 'a', "{sat}");
	FOR_EACH(sum, c->excerpt.answer.sums) {
		if ((only && sum != only) || !known(sum->tally.count))
			continue;

		put_string(c, 'e', "sat");
		put_string(c, 's', sum->event.name);
		put_string(c, 'a', "t");
		FOR_EACH(count, sum->tally.per_cpu)
			put_number(c, 't', *count);
		if (sum->tally.per_cpu.n == 0)
			put_number(c, 't', sum->tally.count);
		put_close(c);
		put_close(c);
	}
	put_close(c);
	return 0;
}

static int answer_profile(Recall *c)
{
	Exporter *exporter = exporter_of(c->words[RECALL_FORMAT]);
	int r = exporter ? ask(c, HISTORY_STACKS) :
			   log_error(-EINVAL, FORMAT_REFUSAL, c->words[RECALL_FORMAT]);

	if (r < 0)
		return r;

	r = excerpt_export(&c->excerpt, exporter, stdout);
	if (r == 0 && (fflush(stdout) != 0 || ferror(stdout)))
		r = negative_errno();
	return r < 0 ? log_error_errno(r, "Cannot write the profile") : 0;
}

static int answer_top(Recall *c)
{
	CLEANUP(ranking_clear) Ranking ranking = {};
	HistoryDetail detail;
	RankBy by;
	int r = excerpt_detail_for(text_of(c, RECALL_EVENT), c->words[RECALL_BY], &by, &detail);

	ranking_init(&ranking);
	r = r ?: ask(c, detail) ?: excerpt_rank(&c->excerpt, by, &ranking);
	if (r < 0)
		return r;

	put_string(c, 'a', "(st)");
	for (uint32_t i = 0; i < MIN(ranking_size(&ranking), number_of(c, RECALL_LIMIT)); i++) {
		put_string(c, 'r', "st");
		put_string(c, 's', ranking_name(&ranking, i));
		put_number(c, 't', ranking_weight(&ranking, i));
		put_close(c);
	}
	put_close(c);
	return 0;
}

static int answer_explain(Recall *c)
{
	CLEANUP(explanation_clear) Explanation e = {};
	const Coverage *coverage = &c->excerpt.coverage;
	CLEANUP(freep) char *text = NULL;
	int r = ask(c, HISTORY_STACKS);
	int64_t from;

	if (r < 0)
		return r;

	excerpt_explain(&c->excerpt, &e);
	text = e.text.error ? NULL : text_escape(explanation_text(&e));
	if (!text)
		return log_oom();

	put_string(c, 'a', "{sv}");
	if (text[0])
		put_entry(c, e.is_empty ? "EmptyReason" : "Shortfall", 's', text, 0);

	put_entry(c, "CoveredNs", 't', NULL, coverage->covered);
	from = coverage_wall(coverage, coverage->from, false);
	if (known(from)) {
		put_entry(c, "FromNs", 't', NULL, from);
		put_entry(c, "ToNs", 't', NULL, coverage_wall(coverage, coverage->to, true));
	}
	if (known(coverage->since) && known(coverage->until))
		put_entry(c, "MissingNs", 't', NULL, coverage->missing);
	put_close(c);
	return 0;
}

static void put_hit(Recall *c, const HistoryHit *hit)
{
	put_string(c, 'r', "stua{sv}");
	put_string(c, 's', hit->hit.name);
	put_number(c, 't', MAX(hit->wall, 0));
	put_number(c, 'u', hit->hit.cpu);
	put_string(c, 'a', "{sv}");
	FOR_EACH(field, hit->hit.fields) {
		const char *text = field->value.text;

		put_entry(c, field->name,
			  !field->value.is_number ? 's' :
			  *text == '-'		  ? 'x' :
						    't',
			  text, strtoull(text, NULL, 10));
	}
	put_close(c);
	put_close(c);
}

static int answer_events(Recall *c)
{
	const char *const only[] = { text_of(c, RECALL_EVENT), NULL };
	HistoryQuestion question = history_question(c->window.span);
	const HistorySum *sum;
	int r;

	question.wants_hits = true;
	question.hit_events = only[0] ? only : NULL;
	r = excerpt_init(&c->excerpt, &c->window, &question);
	if (r == 0 && only[0] && excerpt_has_data(&c->excerpt))
		r = excerpt_find_recorded(&c->excerpt, only[0], &sum);
	if (r < 0)
		return r;

	put_string(c, 'a', "(stua{sv})");
	FOR_EACH(hit, c->excerpt.answer.hits)
		put_hit(c, hit);
	put_close(c);
	return 0;
}

static int answer(Recall *c)
{
	static const struct {
		const char *name;
		int (*answer)(Recall *c);
	} methods[] = {
		{ "Counts", answer_counts },   { "Profile", answer_profile }, { "Top", answer_top },
		{ "Explain", answer_explain }, { "Events", answer_events },
	};

	for (size_t i = 0; i < ELEMENTSOF(methods); i++)
		if (streq(methods[i].name, c->words[RECALL_METHOD]))
			return methods[i].answer(c);

	return log_error(-EINVAL, "%s takes no span.", c->words[RECALL_METHOD]);
}

int recall_run(char *const words[N_RECALL_WORDS])
{
	CLEANUP(recall_clear) Recall c = { .words = words };
	WindowRequest request = { NULL, text_of(&c, RECALL_BOOT), text_of(&c, RECALL_SINCE),
				  text_of(&c, RECALL_UNTIL), number_of(&c, RECALL_LAST_NS) };
	int64_t now = (int64_t)clock_now(CLOCK_REALTIME);
	int r = privileges_drop(0);

	if (r < 0)
		log_error_errno(r, "Cannot drop privileges");
	if (r < 0 || window_open_history(NULL, &c.history) < 0)
		return EXIT_FAILURE;

	r = window_init(&c.window, c.history, &request, now);
	if (r == -EINVAL || r == -ENOENT)
		return RECALL_INVALID_ARGS;

	r = r ?: answer(&c);
	if (r < 0)
		return r == -EINVAL  ? RECALL_INVALID_ARGS :
		       r == -ENOENT  ? RECALL_NO_SUCH_EVENT :
		       r == -ENODATA ? RECALL_UNAVAILABLE :
				       EXIT_FAILURE;

	return file_write_output("-", &c.reply) < 0 || c.reply.error ? EXIT_FAILURE : EXIT_SUCCESS;
}
