/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "cli/ask.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/grid.h"
#include "cli/span.h"
#include "cli/stored-last.h"
#include "cli/stored.h"
#include "render/json.h"

/* Only hardware events have one, so the keys are not there without those. */
static void add_share(json_object *result, const char *name, Share share)
{
	if (share.enabled == 0)
		return;

	if (!json_get(result, "enabled_ns")) {
		json_set(result, "enabled_ns", json_object_new_object());
		json_set(result, "running_ns", json_object_new_object());
	}
	json_set_number(json_get(result, "enabled_ns"), name, share.enabled);
	json_set_number(json_get(result, "running_ns"), name, share.running);
}

static Share share_of(json_object *result, const char *name)
{
	return (Share){ json_number(json_get(result, "enabled_ns"), name),
			json_number(json_get(result, "running_ns"), name) };
}

static bool is_selected(const Arguments *args, size_t cpu)
{
	return !(args->given & ARG_CPU) || cpu == args->cpu;
}

static void add_event(const Arguments *args, json_object *result, const char *name,
		      json_object *per_cpu, const char *unit, Share share)
{
	uint64_t total = 0;

	for (size_t cpu = 0; cpu < json_length(per_cpu); cpu++)
		if (is_selected(args, cpu))
			total += json_object_get_uint64(json_at(per_cpu, cpu));

	json_object_object_add(json_get(result, "counts"), name, json_object_new_uint64(total));
	json_add_text(json_get(result, "units"), name, unit);
	add_share(result, name, share);
	if (json_get(result, "per_cpu"))
		json_share(json_get(result, "per_cpu"), name, per_cpu);
}

static size_t count_cpu_columns(json_object *result)
{
	size_t n = 0;

	json_object_object_foreach(json_get(result, "counts"), name, total) {
		(void)total;
		n = MAX(n, json_length(json_get(json_get(result, "per_cpu"), name)));
	}

	return n;
}

static int print_counts(json_object *result)
{
	size_t n_cpus = count_cpu_columns(result);
	bool has_shares = json_get(result, "enabled_ns");
	json_object *rates = json_get(result, "rates");
	CLEANUP(grid_clear)
	Grid grid = { .n_columns = 2 + has_shares + !!rates + n_cpus, .left_aligned = 1 };
	char text[AMOUNT_SIZE];

	grid_add_headings(&grid, has_shares ? "EVENT COUNT COUNTED" : "EVENT COUNT");
	if (rates)
		grid_add(&grid, "RATE");
	for (size_t cpu = 0; cpu < n_cpus; cpu++)
		grid_add(&grid, "CPU%zu", cpu);

	json_object_object_foreach(json_get(result, "counts"), name, total) {
		json_object *per_cpu = json_get(json_get(result, "per_cpu"), name);
		bool is_ns = streq(json_string(json_get(result, "units"), name), "ns");

		grid_add(&grid, "%s", name);
		grid_add_amount(&grid, json_object_get_uint64(total), is_ns);
		if (share_of(result, name).enabled > 0)
			grid_add(&grid, "%.2f%%", share_percent(share_of(result, name)));
		else if (has_shares)
			grid_add(&grid, "-");
		if (rates)
			grid_add(&grid, "%s%s",
				 format_rate(text, json_object_get_double(json_get(rates, name)),
					     is_ns),
				 is_ns ? "" : "/s");
		for (size_t cpu = 0; cpu < n_cpus; cpu++) {
			if (json_at(per_cpu, cpu))
				grid_add_amount(&grid,
						json_object_get_uint64(json_at(per_cpu, cpu)),
						is_ns);
			else
				grid_add(&grid, "-");
		}
	}

	return grid_print(&grid);
}

static void add_live_event(const Arguments *args, json_object *result, json_object *snapshot,
			   json_object *counts, const char *name, PhaseRange phases)
{
	json_object *shares = json_get(json_get(snapshot, "PhaseShares"), name);
	Share share = {};

	for (Phase phase = phases.first; phase <= phases.last; phase++) {
		json_object *pair = json_get(shares, phase_name(phase));

		share.enabled += json_object_get_uint64(json_at(pair, 0));
		share.running += json_object_get_uint64(json_at(pair, 1));
	}

	add_event(args, result, name, json_get(counts, name),
		  json_string(json_get(snapshot, "Units"), name), share);
}

static int fetch_live(const Arguments *args, json_object *result)
{
	CLEANUP(json_object_putp) json_object *snapshot = NULL;
	CLEANUP(json_object_putp) json_object *counts = NULL;
	/* In this order, so that the shares cover all of the counts. */
	int r = ask_counts(args, &counts) ?: ask_snapshot(&snapshot);
	PhaseRange phases = PHASE_RANGE_ALL;

	if (r < 0)
		return r;
	/* pevd has accepted it. */
	if (args->phase)
		(void)phase_range_parse(args->phase, &phases);

	for (char **name = args->names; *name; name++) {
		r = ask_check_event(snapshot, *name);
		if (r < 0)
			return r;
		if (!json_get(counts, *name))
			return log_error(-ENODATA,
					 "%s was not counted in that phase; try a later one.",
					 *name);
		add_live_event(args, result, snapshot, counts, *name, phases);
	}

	if (!args->names[0]) {
		json_object_object_foreach(counts, name, per_cpu) {
			(void)per_cpu;
			add_live_event(args, result, snapshot, counts, name, phases);
		}
	}

	if (!explain_future_phase(args, snapshot, result) && json_object_object_length(counts) == 0)
		explain_set(result, KEY_EMPTY,
			    "No event was counted%s; pevctl status says which run, and since when.",
			    phase_range_words(phases));
	return 0;
}

/* Returns false, and adds nothing, if the event was counted in none of these phases. */
static bool add_stored_event(const Arguments *args, json_object *result, const BootEvent *event,
			     PhaseRange phases)
{
	CLEANUP(json_object_putp) json_object *sums = json_object_new_array();

	if (!known(boot_event_count(event, phases)))
		return false;

	for (size_t cpu = 0;; cpu++) {
		int64_t sum = UNKNOWN;

		for (Phase phase = phases.first; phase <= phases.last; phase++)
			if (cpu < event->counts[phase].n)
				sum = or_zero(sum) + event->counts[phase].items[cpu];
		if (!known(sum))
			break;
		json_append(sums, json_object_new_int64(sum));
	}

	add_event(args, result, event->name, sums, event->unit, boot_event_share(event, phases));
	return true;
}

static int fetch_stored(const Arguments *args, json_object *result)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	PhaseRange phases;
	int r = stored_open(args, WITH_SUMMARY, &boot, &phases) ?: stored_check_cpu(args, boot);

	for (char **name = args->names; *name && r == 0; name++) {
		r = stored_check_event(boot, *name);
		if (r == 0 && !add_stored_event(args, result, boot_event(boot, *name), phases))
			r = log_error(-ENODATA,
				      "%s was not counted in that phase; try a later one.", *name);
	}
	if (r == 0)
		stored_last_note_counts(boot, phases, result);
	if (r != 0 || args->names[0])
		return r;

	FOR_EACH(event, boot->events)
		add_stored_event(args, result, event, phases);
	if (json_object_object_length(json_get(result, "counts")) == 0)
		return log_error(-ENODATA, "Nothing was counted then; pevd's mode was \"%s\".",
				 boot->mode ?: "");

	return 0;
}

static void add_span_event(const Arguments *args, json_object *result, const Excerpt *e,
			   const HistorySum *sum, Explanation *explanation)
{
	const char *name = sum->event.name;
	int64_t count = history_count_on_cpu(&sum->tally, e->question.cpu);

	if (sum->tally.per_cpu.n == 0 && args->given & (ARG_PER_CPU | ARG_CPU))
		explanation_add(explanation, "Of %s only the sum over the CPUs is kept.", name);
	if (!known(count))
		return;

	json_set_signed(json_get(result, "counts"), name, count);
	json_set_string(json_get(result, "units"), name,
			sum->event.flags & HISTORY_EVENT_NS ? "ns" : "hits");
	json_set_signed(json_get(result, "covered_ns"), name, sum->covered);
	json_set_rate(json_get(result, "rates"), name,
		      rate_of((double)count, sum->covered, &sum->event));
	if (json_get(result, "per_cpu") && sum->tally.per_cpu.n > 0)
		json_set(json_get(result, "per_cpu"), name, json_of_numbers(sum->tally.per_cpu));

	excerpt_explain_event(e, sum, explanation);
}

static int fetch_span(const Arguments *args, json_object *result)
{
	CLEANUP(explanation_clear) Explanation explanation = {};
	CLEANUP(span_clear) Span span = {};
	CLEANUP(excerpt_clear) Excerpt e = {};
	HistoryQuestion question;
	int r = span_open(&span, args);

	if (r < 0)
		return r;

	question = span_question(&span.window, args, HISTORY_NO_SAMPLES);
	r = excerpt_init(&e, &span.window, &question);
	if (r < 0)
		return r;

	excerpt_explain(&e, &explanation);
	json_set(result, "covered_ns", json_object_new_object());
	json_set(result, "rates", json_object_new_object());
	for (char **name = args->names; *name && excerpt_has_data(&e); name++) {
		const HistorySum *sum;

		r = excerpt_find_counted(&e, *name, &sum);
		if (r < 0)
			return r;
		add_span_event(args, result, &e, sum, &explanation);
	}

	FOR_EACH(sum, e.answer.sums)
		if (!args->names[0] && known(sum->tally.count) && sum->covered > 0)
			add_span_event(args, result, &e, sum, &explanation);

	return span_note(&e, &explanation, result);
}

int command_counts(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	int r;

	json_object_object_add(result, "counts", json_object_new_object());
	json_object_object_add(result, "units", json_object_new_object());
	if (args->given & ARG_PER_CPU)
		json_object_object_add(result, "per_cpu", json_object_new_object());

	if (args->given & ARG_SPAN)
		r = fetch_span(args, result);
	else
		r = stored_is_wanted(args) ? fetch_stored(args, result) : fetch_live(args, result);
	if (r < 0)
		return r;

	if (args->given & ARG_JSON) {
		json_print(result);
	} else {
		r = print_counts(result);
		explain_print_cover(result, stdout);
	}

	explain_tell(result, NULL);
	return r;
}
