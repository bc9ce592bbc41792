/* SPDX-License-Identifier: GPL-2.0 */
#include <inttypes.h>

#include "base/log.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/grid.h"
#include "cli/json.h"
#include "cli/span.h"
#include "system/bus-names.h"

#define DEFAULT_SPAN_NS (60 * NSEC_PER_MINUTE)
#define DEFAULT_ROWS 30
#define SHOWN_UNITS 3
#define JSON_UNITS 10
#define BAR_WIDTH 10
#define MAX_COLUMNS 4

/* Those of the default events that say most about a busy machine, and their headings. */
static const char *const usual[MAX_COLUMNS][2] = {
	{ PEVD_DEFAULT_EVENT, "CPU" },
	{ "sched_switch", "SWITCH/s" },
	{ "page_faults", "FAULT/s" },
	{ "block_rq_complete", "DISK/s" },
};

typedef struct Sheet {
	const Intervals *t;
	const Coverage *coverage;
	const HistorySum *columns[MAX_COLUMNS];
	size_t n_columns;
	double longest_bar;
	size_t next_gap, next_mark;
	char day[MOMENT_SIZE]; /* of the last row, with its zone */
	Grid grid;
} Sheet;

static bool is_ns(const HistorySum *sum)
{
	return sum->event.flags & HISTORY_EVENT_NS;
}

static void add_column(Sheet *s, const char *event, const char *heading)
{
	const HistorySum *sum = history_sum(&s->t->excerpt.answer, event);

	if (!sum || !known(sum->tally.count))
		return;

	s->columns[s->n_columns++] = sum;
	grid_add(&s->grid, "%s%s", heading ?: event, heading || is_ns(sum) ? "" : "/s");
}

/* NAN if it is unknown. */
static double rate_in(const Sheet *s, const Interval *interval, const HistorySum *sum)
{
	HistoryRate rate = interval_rate(s->t, interval, sum);

	return rate.covered > 0 && known(rate.count) ?
		       rate_of((double)rate.count, rate.covered, &sum->event) :
		       NAN;
}

static double rate_of_samples(const Sheet *s, const Interval *interval, uint64_t weight)
{
	const HistorySum *sum = s->t->excerpt.sampled;
	int64_t covered = sum ? interval_rate(s->t, interval, sum).covered : 0;

	return covered > 0 ? rate_of((double)weight, covered, &sum->event) : NAN;
}

/* The bar is of the first column, unless the samples say more. */
static double bar_of(const Sheet *s, const Interval *interval)
{
	const Excerpt *e = &s->t->excerpt;

	if (e->sampled && (e->unit[0] || !known(e->sampled->tally.count)))
		return rate_of_samples(s, interval, interval->weight);

	return s->n_columns > 0 ? rate_in(s, interval, s->columns[0]) : NAN;
}

static void add_headings(Sheet *s, const Arguments *args)
{
	grid_add_headings(&s->grid, "TIME DATA");
	if (args->event)
		add_column(s, args->event, NULL);
	for (size_t i = 0; i < MAX_COLUMNS && !args->event; i++)
		add_column(s, usual[i][0], usual[i][1]);

	grid_add(&s->grid, "%s", "");
	grid_add(&s->grid, "%s", s->t->excerpt.sampled ? "HEAVIEST UNITS" : "");
	s->grid.n_columns = s->n_columns + 4;
	s->grid.left_aligned = 1 | UINT64_C(3) << (s->n_columns + 2);
}

/* For the row that is added next. The day and the zone get a line whenever they change. */
static const char *time_of_day(Sheet *s, char out[MOMENT_SIZE], int64_t time)
{
	char *clock = strchr(format_moment(out, s->coverage, time), ' ');
	char *zone = clock ? strchr(clock + 1, ' ') : NULL;
	char day[MOMENT_SIZE];

	if (!zone || !known(coverage_wall(s->coverage, time, false)))
		return out;

	snprintf(day, sizeof(day), "%.*s%s", (int)(clock - out), out, zone);
	if (!streq(day, s->day))
		grid_add_line(&s->grid, "%s", day);

	memcpy(s->day, day, sizeof(day));
	*zone = '\0';
	return clock + 1;
}

static void add_breaks(Sheet *s, int64_t until)
{
	const Coverage *c = s->coverage;
	char clock[MOMENT_SIZE], text[RANGE_SIZE];

	for (;;) {
		const Gap *gap = s->next_gap < c->gaps.n ? &c->gaps.items[s->next_gap] : NULL;
		const Landmark *mark = s->next_mark < c->marks.n ? &c->marks.items[s->next_mark] :
								   NULL;

		if (mark && mark->at <= until && (!gap || mark->at <= gap->from)) {
			grid_add_line(&s->grid, "%s  -- %s", time_of_day(s, clock, mark->at),
				      format_mark(text, mark));
			s->next_mark++;
		} else if (gap && gap->from <= until) {
			const char *reason = format_gap_reason(gap->kind);

			grid_add_line(&s->grid, "%s  -- no data for %s%s%s",
				      time_of_day(s, clock, gap->from),
				      format_length(text, gap->to - gap->from), reason ? ": " : "",
				      reason ?: "");
			s->next_gap++;
		} else {
			return;
		}
	}
}

/* The hundreds of initcalls and modules of a boot say no more than its mark does. */
static bool is_worth_noting(const Sheet *s, const HistorySum *sum)
{
	return sum->event.flags & HISTORY_EVENT_RECORDED &&
	       !startswith(sum->event.name, "initcall_") &&
	       !streq(sum->event.name, "module_load") && sum != s->columns[0];
}

static void add_remarks(Sheet *s, const Interval *interval)
{
	const Excerpt *e = &s->t->excerpt;
	CLEANUP(buffer_clear) Buffer text = {};
	char rate[AMOUNT_SIZE];

	for (size_t i = 0; i < MIN(interval->units.n, (size_t)SHOWN_UNITS); i++) {
		const UnitWeight *unit = &interval->units.items[i];

		/* What is slight beside the first would only hide it. */
		if (unit->weight >= interval->units.items->weight / 20)
			buffer_printf(&text, "%s%s %s%s", i > 0 ? ", " : "", unit->name,
				      format_rate(rate, rate_of_samples(s, interval, unit->weight),
						  is_ns(e->sampled)),
				      is_ns(e->sampled) ? "" : "/s");
	}

	FOR_EACH(sum, e->answer.sums)
		if (is_worth_noting(s, sum) && interval_rate(s->t, interval, sum).count > 0)
			buffer_printf(&text, "%s! %" PRId64 " %s", text.size > 0 ? "  " : "",
				      interval_rate(s->t, interval, sum).count, sum->event.name);

	grid_add(&s->grid, "%s", text.size > 0 ? (const char *)text.data : "");
	s->grid.cells.error = s->grid.cells.error ?: text.error;
}

static void add_row(Sheet *s, const Interval *interval)
{
	double bar = bar_of(s, interval);
	char text[MOMENT_SIZE];

	grid_add(&s->grid, "%s", time_of_day(s, text, interval->bucket->from));
	grid_add(&s->grid, "%s", format_length(text, interval->bucket->covered));
	for (size_t i = 0; i < s->n_columns; i++) {
		double rate = rate_in(s, interval, s->columns[i]);

		grid_add(&s->grid, "%s",
			 isnan(rate) ? "-" : format_rate(text, rate, is_ns(s->columns[i])));
	}

	grid_add(&s->grid, "%.*s", bar > 0 ? (int)lround(BAR_WIDTH * bar / s->longest_bar) : 0,
		 "##########");
	add_remarks(s, interval);
}

static int print_timeline(const Intervals *t, const Arguments *args)
{
	Sheet s = { t, &t->excerpt.coverage, .longest_bar = 0 };
	int r;

	if (t->list.n == 0)
		return 0;

	add_headings(&s, args);
	FOR_EACH(interval, t->list)
		s.longest_bar = fmax(s.longest_bar, bar_of(&s, interval));

	FOR_EACH(interval, t->list) {
		add_breaks(&s, interval->bucket->from);
		add_row(&s, interval);
	}
	add_breaks(&s, INT64_MAX);

	r = grid_print(&s.grid);
	grid_clear(&s.grid);
	return r;
}

static int check_filters(const Excerpt *e, const Arguments *args)
{
	const HistorySum *sum;

	if (!excerpt_has_data(e))
		return 0;
	if (args->unit)
		return excerpt_find_sampled(e, e->question.event, &sum);

	return args->event ? excerpt_find(e, args->event, &sum) : 0;
}

int command_timeline(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	CLEANUP(span_clear) Span s = {};
	CLEANUP(intervals_clear) Intervals t = {};
	Arguments asked = *args;
	HistoryQuestion question;
	int r;

	if (!(args->given & (ARG_SINCE | ARG_LAST | ARG_BOOT)))
		asked.last_ns = DEFAULT_SPAN_NS;

	r = span_open(&s, &asked);
	if (r < 0)
		return r;

	question = span_question(&s.window, args, HISTORY_TASKS);
	r = intervals_init(&t, &s.window, &question, arguments_limit(args, DEFAULT_ROWS));
	r = r ?: check_filters(&t.excerpt, args) ?: span_note_plainly(&t.excerpt, result);
	if (r < 0)
		return r;

	if (args->given & ARG_JSON) {
		json_add_intervals(result, &t, JSON_UNITS);
		json_print(result);
	} else {
		r = print_timeline(&t, args);
		explain_print_cover(result, stdout);
	}

	explain_tell(result, NULL);
	return r;
}
