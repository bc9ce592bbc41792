/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/grid.h"
#include "cli/json.h"
#include "cli/span.h"
#include "system/bus-names.h"

#define DEFAULT_ROWS 10

enum {
	EVENTS,
	UNITS,
	FUNCTIONS,
	N_TABLES
};

static const struct {
	const char *key, *heading;
} tables[N_TABLES] = {
	[EVENTS] = { "events", "EVENT" },
	[UNITS] = { "units", "UNIT" },
	[FUNCTIONS] = { "functions", "FUNCTION" },
};

static const char *const side_keys[] = { [BEFORE] = "before", [AFTER] = "after" };
static const char *const side_labels[] = { [BEFORE] = "Before", [AFTER] = "After" };

typedef struct Comparison {
	const Arguments *args;
	Window windows[2];
	SpanTable tables[N_TABLES];
	bool lacks_data, lacks_samples;
	Explanation explanation;
	json_object *result;
} Comparison;

static void comparison_clear(Comparison *c)
{
	for (size_t i = 0; i < N_TABLES; i++)
		span_table_clear(&c->tables[i]);
	explanation_clear(&c->explanation);
	json_object_put(c->result);
}

static int add_ranking(Comparison *c, int side, const Excerpt *e, int table, RankBy by)
{
	CLEANUP(ranking_clear) Ranking ranking = {};
	int r;

	ranking_init(&ranking);
	r = excerpt_rank(e, by, &ranking);
	if (r == 0 && span_table_add_ranking(&c->tables[table], side, e, &ranking) < 0)
		return log_oom();

	return r;
}

static int note_side(Comparison *c, int side, const Excerpt *e)
{
	CLEANUP(json_object_putp) json_object *notes = json_object_new_object();
	int r = span_note_plainly(e, notes);
	const char *text = json_string(notes, json_get(notes, KEY_EMPTY) ? KEY_EMPTY : KEY_SHORT);

	json_share(c->result, side_keys[side], json_get(notes, KEY_SPAN));
	if (text[0])
		explanation_add(&c->explanation, "%s: %s", side_labels[side], text);
	if (excerpt_has_data(e) && !e->sampled)
		explanation_add(&c->explanation,
				"%s: %s was not sampled, so units and functions are not compared.",
				side_labels[side], e->question.event);

	c->lacks_data |= !excerpt_has_data(e);
	c->lacks_samples |= !e->sampled;
	return r;
}

/* One side is in memory at a time. Sets `start` to where its data begins. */
static int add_side(Comparison *c, int side, int64_t *start)
{
	const Window *w = &c->windows[side];
	CLEANUP(excerpt_clear) Excerpt e = {};
	HistoryQuestion question;
	HistoryDetail detail;
	RankBy by;
	int r = excerpt_detail_for(c->args->event, "symbol", &by, &detail);

	if (r < 0)
		return r;

	question = span_question(w, c->args, detail);
	r = (c->args->event ? excerpt_init : excerpt_init_loosely)(&e, w, &question);
	r = r ?: note_side(c, side, &e);
	if (r < 0)
		return r;

	*start = e.coverage.from;
	if (span_table_add_counts(&c->tables[EVENTS], side, &e) < 0)
		return log_oom();

	return add_ranking(c, side, &e, UNITS, RANK_BY_UNIT) ?:
		       add_ranking(c, side, &e, FUNCTIONS, by);
}

static int compare_ranges(Comparison *c, Span *s)
{
	const Arguments *args = c->args;
	int64_t start;
	int r;

	if (args->given & ARG_SPAN || !args->names[1] || args->names[2] ||
	    !window_is_range(args->names[0]) || !window_is_range(args->names[1]))
		return log_error(
			-EINVAL,
			"diff takes two spans, as in pevctl diff 02:00..03:00 03:00..04:00, or else --since.");

	if (args->boot)
		return log_error(-EINVAL,
				 "Two spans say which boots they are of; leave out --boot.");

	r = span_open_history(s, args);
	for (int side = BEFORE; side <= AFTER && r == 0; side++)
		r = window_init_range(&c->windows[side], s->history, args->directory,
				      args->names[side], s->now);

	return r ?: add_side(c, BEFORE, &start) ?: add_side(c, AFTER, &start);
}

/* With as much time just before it. The two share no data. */
static int compare_with_earlier(Comparison *c, Span *s)
{
	Window *before = &c->windows[BEFORE], *after = &c->windows[AFTER];
	int64_t start, length;
	int r;

	if (!(c->args->given & (ARG_SINCE | ARG_LAST)))
		return log_error(-EINVAL, "diff needs to know where the span begins: add --since.");

	r = span_open(s, c->args);
	if (r < 0)
		return r;

	*before = *after = s->window;
	r = add_side(c, AFTER, &start);
	if (r < 0)
		return r;

	length = MAX(MIN(after->span.to, after->horizon) - after->span.from, 1);
	before->span.to = known(start) ? MIN(start, after->span.from) : after->span.from;
	before->span.from = before->span.to - length;
	return add_side(c, BEFORE, &start);
}

static void add_rate(Grid *grid, double rate, bool is_ns, bool has_sign)
{
	char text[AMOUNT_SIZE];

	if (isnan(rate))
		grid_add(grid, "-");
	else
		grid_add(grid, "%s%s%s",
			 !has_sign || rate == 0 ? "" :
			 rate < 0		? "-" :
						  "+",
			 format_rate(text, fabs(rate), is_ns), is_ns ? "" : "/s");
}

static int print_table(const SpanRows *rows, const char *heading, size_t limit)
{
	CLEANUP(grid_clear) Grid grid = { .n_columns = 5, .left_aligned = 1 << 4 };
	int r;

	if (rows->n == 0)
		return 0;

	grid_add_headings(&grid, "BEFORE AFTER CHANGE RATIO");
	grid_add(&grid, "%s", heading);
	for (const SpanRow *row = rows->items; row < rows->items + MIN(rows->n, limit); row++) {
		add_rate(&grid, row->rates[BEFORE], row->is_ns, false);
		add_rate(&grid, row->rates[AFTER], row->is_ns, false);
		add_rate(&grid, span_row_change(row), row->is_ns, true);
		if (row->rates[BEFORE] > 0 && !isnan(row->rates[AFTER]))
			grid_add(&grid, "%.2f", row->rates[AFTER] / row->rates[BEFORE]);
		else
			grid_add(&grid, "-");
		grid_add(&grid, "%s", row->name);
	}

	putchar('\n');
	r = grid_print(&grid);
	if (rows->n > limit)
		printf("%zu more changed by less; --limit 0 shows all.\n", rows->n - limit);
	return r;
}

static int print_comparison(const Comparison *c, size_t limit)
{
	int r = 0;

	for (int side = BEFORE; side <= AFTER; side++) {
		json_object *cover = json_get(json_get(c->result, side_keys[side]), KEY_COVER);

		printf("%s:%s %s.\n", side_labels[side], side == AFTER ? " " : "",
		       cover ? json_object_get_string(cover) : "no data");
	}

	for (size_t i = 0; i < N_TABLES && r == 0; i++)
		r = print_table(&c->tables[i].rows, tables[i].heading,
				i == EVENTS ? SIZE_MAX : limit);
	if (!c->lacks_data)
		printf("\nEach figure is over the time that has data, and 100%% is one %s all the time.\n",
		       streq(json_string(c->result, "event"), OFF_CPU_EVENT) ? "CPU or task" :
									       "CPU");
	return r;
}

bool diff_is_of_spans(const Arguments *args)
{
	for (char **name = args->names; *name; name++)
		if (window_is_range(*name))
			return true;

	return args->given & ARG_SPAN;
}

int command_diff_spans(const Arguments *args)
{
	size_t limit = args->given & (ARG_LIMIT | ARG_JSON) ? args->limit ?: SIZE_MAX :
							      DEFAULT_ROWS;
	CLEANUP(span_clear) Span s = {};
	CLEANUP(comparison_clear) Comparison c = { args, .result = json_object_new_object() };
	CLEANUP(progress_end) Progress progress = {};
	int r;

	for (size_t i = 0; i < N_TABLES; i++)
		span_table_init(&c.tables[i]);

	explain_set(c.result, "event", "%s", args->event ?: PEVD_DEFAULT_EVENT);
	progress_begin(&progress, "Comparing the spans", 0);
	r = args->names[0] ? compare_ranges(&c, &s) : compare_with_earlier(&c, &s);
	progress_end(&progress);
	if (r < 0)
		return r;
	if (c.explanation.text.error)
		return log_oom();
	if (c.explanation.text.size > 0)
		json_set_string(c.result, c.lacks_data ? KEY_EMPTY : KEY_SHORT,
				explanation_text(&c.explanation));

	for (size_t i = 0; i < N_TABLES; i++) {
		if (i == EVENTS ? c.lacks_data : c.lacks_samples)
			c.tables[i].rows.n = 0;
		/* The events have no common measure, so they keep the order that `counts` has. */
		if (i != EVENTS)
			span_table_sort(&c.tables[i]);
		if (args->given & ARG_JSON)
			json_set(c.result, tables[i].key,
				 json_of_span_rows(&c.tables[i].rows,
						   i == EVENTS ? SIZE_MAX : limit));
	}

	if (args->given & ARG_JSON)
		json_print(c.result);
	else
		r = print_comparison(&c, limit);

	explain_tell(c.result, NULL);
	return r;
}
