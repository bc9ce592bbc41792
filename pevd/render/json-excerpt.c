/* SPDX-License-Identifier: GPL-2.0 */
#include "render/excerpt.h"
#include "render/json.h"

static void set_range(json_object *to, const Coverage *c, int64_t from, int64_t until)
{
	json_set_amount(to, "from_ns", coverage_wall(c, from, false));
	json_set_amount(to, "to_ns", coverage_wall(c, until, true));
}

/* Without the noise in the last digits of a double. */
void json_set_rate(json_object *to, const char *key, double rate)
{
	char text[AMOUNT_SIZE];

	snprintf(text, sizeof(text), "%.9g", rate);
	json_set(to, key, isnan(rate) ? NULL : json_object_new_double_s(rate, text));
}

static void add_gap(json_object *list, const Coverage *c, const Gap *gap)
{
	static const char *const reasons[] = {
		[GAP_UNKNOWN] = "unknown",
		[GAP_REBOOT] = "reboot",
		[GAP_SUSPEND] = "suspend",
		[GAP_CLOCK_STEP] = "clock_step",
	};
	json_object *item = json_append_object(list);

	set_range(item, c, gap->from, gap->to);
	json_set_string(item, "reason", reasons[gap->kind]);
}

static void add_mark(json_object *list, const Coverage *c, const Landmark *mark)
{
	json_object *item = json_append_object(list);
	bool is_step = mark->kind == LANDMARK_CLOCK_STEP;

	json_set_string(item, "kind", is_step ? "clock_step" : "boot");
	json_set_amount(item, "realtime_ns",
			is_step ? mark->wall_before : coverage_wall(c, mark->at, false));
	json_set_string(item, "boot_id", mark->boot_id);
	json_set_signed(item, "uptime_ns", mark->uptime);
	if (is_step)
		json_set_signed(item, "step_ns", mark->wall_after - mark->wall_before);
}

json_object *json_of_coverage(const Coverage *c)
{
	json_object *span = json_object_new_object(), *list;

	json_set_amount(span, "since_ns", coverage_wall(c, c->since, false));
	json_set_amount(span, "until_ns", coverage_wall(c, c->until, true));
	set_range(span, c, c->from, c->to);
	json_set_signed(span, "covered_ns", c->covered);
	json_set_amount(span, "missing_ns",
			known(c->since) && known(c->until) ? c->missing : UNKNOWN);
	json_set_amount(span, "resolution_ns", c->grain ?: UNKNOWN);
	json_set(span, "boots", json_of_names(c->boots));

	list = json_set_list(span, "gaps");
	FOR_EACH(gap, c->gaps)
		add_gap(list, c, gap);
	list = json_set_list(span, "marks");
	FOR_EACH(mark, c->marks)
		add_mark(list, c, mark);

	return span;
}

static void add_interval(json_object *list, const Intervals *t, const Interval *interval,
			 size_t n_units)
{
	json_object *item = json_append_object(list), *counts, *rates, *units;
	const Excerpt *e = &t->excerpt;
	int64_t sampled = e->sampled ? interval_rate(t, interval, e->sampled).covered : 0;

	set_range(item, &e->coverage, interval->bucket->from, interval->bucket->to);
	json_set_signed(item, "covered_ns", interval->bucket->covered);

	counts = json_set(item, "counts", json_object_new_object());
	rates = json_set(item, "rates", json_object_new_object());
	FOR_EACH(sum, e->answer.sums) {
		HistoryRate rate = interval_rate(t, interval, sum);

		if (rate.covered == 0 || !known(rate.count))
			continue;

		json_set_signed(counts, sum->event.name, rate.count);
		json_set_rate(rates, sum->event.name,
			      rate_of((double)rate.count, rate.covered, &sum->event));
	}

	json_set_signed(item, "sampled_ns", sampled);
	json_set_amount(item, "weight", sampled > 0 ? (int64_t)interval->weight : UNKNOWN);
	units = json_set_list(item, "top");
	for (size_t i = 0; i < MIN(interval->units.n, n_units); i++) {
		json_object *unit = json_object_new_object();

		json_set_string(unit, "name", interval->units.items[i].name);
		json_set_number(unit, "weight", interval->units.items[i].weight);
		json_append(units, json_as_printed(unit));
	}
}

void json_add_intervals(json_object *to, const Intervals *t, size_t n_units)
{
	json_object *units = json_set(to, "units", json_object_new_object());
	json_object *list = json_set_list(to, "intervals");
	const Excerpt *e = &t->excerpt;

	json_set_text(to, "event", e->sampled ? e->sampled->event.name : NULL);
	FOR_EACH(sum, e->answer.sums)
		json_set_string(units, sum->event.name,
				sum->event.flags & HISTORY_EVENT_NS ? "ns" : "hits");
	FOR_EACH(interval, t->list)
		add_interval(list, t, interval, n_units);
}

json_object *json_of_span_rows(const SpanRows *rows, size_t limit)
{
	json_object *list = json_object_new_array();

	for (size_t i = 0; i < MIN(rows->n, limit); i++) {
		const SpanRow *row = &rows->items[i];
		json_object *item = json_object_new_object();

		json_set_string(item, "name", row->name);
		json_set_string(item, "unit", row->is_ns ? "ns" : "hits");
		json_set_rate(item, "before", row->rates[BEFORE]);
		json_set_rate(item, "after", row->rates[AFTER]);
		json_set_rate(item, "change", span_row_change(row));
		json_append(list, json_as_printed(item));
	}

	return list;
}
