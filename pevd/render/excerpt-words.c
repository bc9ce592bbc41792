/* SPDX-License-Identifier: GPL-2.0 */
#include "render/excerpt.h"

#include <inttypes.h>

#define LISTED_GAPS 3
/* "2026-12-30 " and "03:10:00" */
#define DAY_LENGTH 11
#define TIME_LENGTH 8

static char *format_edge(char out[MOMENT_SIZE], const Coverage *c, int64_t time, bool is_end)
{
	int64_t wall = coverage_wall(c, time, is_end);

	if (known(wall))
		return format_date(out, wall);

	snprintf(out, MOMENT_SIZE, "uptime %" PRId64 " s", time / (int64_t)NSEC_PER_SEC);
	return out;
}

char *format_moment(char out[MOMENT_SIZE], const Coverage *c, int64_t time)
{
	return format_edge(out, c, time, false);
}

/* It names the day and the zone once, if the two dates share them. */
static char *join_dates(char out[RANGE_SIZE], const char *from, const char *to)
{
	size_t zone = DAY_LENGTH + TIME_LENGTH;

	if (strlen(from) > zone && strlen(to) > zone && streq(from + zone, to + zone))
		snprintf(out, RANGE_SIZE, "%.*s to %s", (int)zone, from,
			 to + (strncmp(from, to, DAY_LENGTH) == 0 ? DAY_LENGTH : 0));
	else
		snprintf(out, RANGE_SIZE, "%s to %s", from, to);

	return out;
}

char *format_range(char out[RANGE_SIZE], const Coverage *c, int64_t from, int64_t to)
{
	char first[MOMENT_SIZE], last[MOMENT_SIZE];

	return join_dates(out, format_edge(first, c, from, false), format_edge(last, c, to, true));
}

char *format_mark(char out[RANGE_SIZE], const Landmark *mark)
{
	char length[AMOUNT_SIZE], before[DATE_SIZE], after[DATE_SIZE], range[RANGE_SIZE];

	if (mark->kind == LANDMARK_CLOCK_STEP)
		snprintf(out, RANGE_SIZE, "the clock was set %s by %.20s, from %.72s",
			 mark->wall_after < mark->wall_before ? "back" : "forward",
			 format_length(length, llabs(mark->wall_after - mark->wall_before)),
			 join_dates(range, format_date(before, mark->wall_before),
				    format_date(after, mark->wall_after)));
	else if (mark->uptime < (int64_t)NSEC_PER_MINUTE)
		snprintf(out, RANGE_SIZE, "boot %s began", mark->boot_id);
	else
		snprintf(out, RANGE_SIZE, "boot %s had been up for %s", mark->boot_id,
			 format_length(length, mark->uptime));

	return out;
}

const char *format_gap_reason(GapKind kind)
{
	static const char *const reasons[] = {
		[GAP_UNKNOWN] = NULL,
		[GAP_REBOOT] = "between two boots",
		[GAP_SUSPEND] = "the machine was suspended",
		[GAP_CLOCK_STEP] = "the clock skipped it",
	};

	return reasons[kind];
}

void excerpt_put_cover(const Excerpt *e, Buffer *out)
{
	const Coverage *c = &e->coverage;
	char range[RANGE_SIZE], covered[AMOUNT_SIZE], grain[AMOUNT_SIZE];

	if (!excerpt_has_data(e))
		return;

	buffer_printf(out, "%s: %s of ", format_range(range, c, c->from, c->to),
		      format_length(covered, c->covered));
	if (c->boots.n == 1)
		buffer_printf(out, "boot %.8s", c->boots.items[0]);
	else
		buffer_printf(out, "%zu boots", c->boots.n);
	buffer_printf(out, ", in steps of up to %s", format_length(grain, c->grain));
}

static void explain_reach(const Excerpt *e, Explanation *out)
{
	Window whole = { e->window->history, { NULL, INT64_MIN, INT64_MAX }, .horizon = 0 };
	char from[DATE_SIZE], to[DATE_SIZE], range[RANGE_SIZE];
	HistorySpan reach;

	if (window_reach(&whole, &reach))
		explanation_add(out, "It reaches from %s.",
				join_dates(range, format_date(from, reach.from),
					   format_date(to, reach.to)));
	else
		explanation_add(out, "It is empty; see [History] in pevd.conf(5).");
}

static void explain_no_data(const Excerpt *e, Explanation *out)
{
	const HistorySpan *span = &e->window->span;
	const Coverage *c = &e->coverage;
	char text[RANGE_SIZE];

	if (span->boot_id)
		explanation_add(out, "The history has no data of boot %s%s.", span->boot_id,
				history_boot(e->window->history, span->boot_id) ? " in that span" :
										  "");
	else if (known(c->since) && known(c->until))
		explanation_add(out, "The history has no data from %s.",
				format_range(text, c, c->since, c->until));
	else if (known(c->since) || known(c->until))
		explanation_add(out, "The history has no data %s %s.",
				known(c->since) ? "since" : "before",
				format_moment(text, c, known(c->since) ? c->since : c->until));
	else
		explanation_add(out, "The history has no data.");

	if (c->gaps.n == 1 && format_gap_reason(c->gaps.items->kind))
		explanation_add(out, "That is because %s.", format_gap_reason(c->gaps.items->kind));
	else
		explain_reach(e, out);
}

static void explain_gaps(const Coverage *c, Explanation *out)
{
	char length[AMOUNT_SIZE], range[RANGE_SIZE];

	explanation_add(out, "%s of the span has no data:", format_length(length, c->missing));
	for (size_t i = 0; i < MIN(c->gaps.n, (size_t)LISTED_GAPS); i++) {
		const Gap *gap = &c->gaps.items[i];
		const char *reason = format_gap_reason(gap->kind);

		explanation_add(out, "%s%s%s%s%s", format_range(range, c, gap->from, gap->to),
				reason ? " (" : "", reason ?: "", reason ? ")" : "",
				i + 1 < c->gaps.n ? ";" : ".");
	}
	if (c->gaps.n > LISTED_GAPS)
		explanation_add(out, "and %zu more, which pevctl timeline shows.",
				c->gaps.n - LISTED_GAPS);
}

static void explain_time(const Excerpt *e, Explanation *out)
{
	const Coverage *c = &e->coverage;
	char length[AMOUNT_SIZE];

	/* Intervals are shown with their gaps. */
	if (excerpt_has_data(e) && c->gaps.n > 0 && e->question.bucket_ns > 0)
		explanation_add(out, "%s of the span has no data.",
				format_length(length, c->missing));
	else if (excerpt_has_data(e) && c->gaps.n > 0)
		explain_gaps(c, out);
	if (e->window->has_died && c->to >= e->window->horizon)
		explanation_add(
			out,
			"That boot ended without a shutdown, so this ends with what was last saved, and not with the boot.");
	if (c->repeated > 0)
		explanation_add(
			out,
			"The clock went back, so %s of the span came twice, and both times are in this.",
			format_length(length, c->repeated));
	if (e->answer.n_damaged > 0)
		explanation_add(out, "Damaged parts of the history are left out: %" PRIu32 ".",
				e->answer.n_damaged);
	if (e->answer.n_newer > 0)
		explanation_add(
			out,
			"Parts of the history that a later pevd wrote are left out: %" PRIu32 ".",
			e->answer.n_newer);
}

void excerpt_explain_event(const Excerpt *e, const HistorySum *sum, Explanation *out)
{
	const char *name = sum->event.name;
	char length[AMOUNT_SIZE];

	if (e->answer.covered - sum->covered >= (int64_t)NSEC_PER_SEC)
		explanation_add(out, "%s ran for only %s of the time that has data.", name,
				format_length(length, sum->covered));
	if (sum->tally.unwatched > 0)
		explanation_add(out, "%s was not watched for %s of CPU time.", name,
				format_ns(length, sum->tally.unwatched));
	if (sum->is_redefined)
		explanation_add(out, "%s had more than one definition in that span.", name);
}

static void explain_samples(const Excerpt *e, Explanation *out)
{
	const HistoryAnswer *a = &e->answer;

	excerpt_explain_event(e, e->sampled, out);
	if (e->sampled->event.flags & HISTORY_EVENT_NOHZ)
		explanation_add(out, "%s was not sampled on the nohz_full CPUs.",
				e->sampled->event.name);
	if (e->sampled->tally.lost > 0)
		explanation_add(out, "%" PRId64 " samples of %s were lost, and are not in this.",
				e->sampled->tally.lost, e->sampled->event.name);
	if (a->folded_weight > 0)
		explanation_add(out, "%.3g%% of the weight has lost some of its %s to save space.",
				100.0 * (double)a->folded_weight / (double)a->weight,
				e->question.detail == HISTORY_TASKS ? "names" : "frames");
}

void excerpt_explain(const Excerpt *e, Explanation *out)
{
	Query query = e->answer.query;

	query.when = "";
	if (e->sampled)
		explanation_of_query(out, &query, e->answer.profile);
	if (!excerpt_has_data(e))
		explain_no_data(e, out);

	/* Intervals have their counts even without samples. */
	out->is_empty = !excerpt_has_data(e) || (out->is_empty && e->question.bucket_ns == 0);
	explain_time(e, out);
	if (e->sampled)
		explain_samples(e, out);
}
