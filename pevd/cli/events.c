/* SPDX-License-Identifier: GPL-2.0 */
#include <inttypes.h>

#include "base/log.h"
#include "base/text.h"
#include "cli/ask.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/grid.h"
#include "cli/span.h"
#include "cli/stored-last.h"
#include "cli/stored.h"
#include "render/json.h"
#include "symbols/kallsyms.h"

/* Gives an initcall its function's name, where this user may see the kernel's addresses. */
static void add_symbols(json_object *events)
{
	CLEANUP(kallsyms_freep) Kallsyms *kallsyms = NULL;

	for (size_t i = 0; i < json_length(events); i++) {
		json_object *fields = json_get(json_at(events, i), "fields");
		CLEANUP(freep) char *text = NULL;
		const char *name;

		if (!json_object_is_type(json_get(fields, "func"), json_type_int))
			continue;
		if (!kallsyms && kallsyms_load("/proc/kallsyms", &kallsyms) < 0)
			return;

		name = kallsyms_name(kallsyms, json_number(fields, "func"));
		text = name ? text_escape(name) : NULL;
		if (text)
			json_set_string(fields, "symbol", text);
	}
}

static void add_fields(Grid *grid, json_object *fields)
{
	CLEANUP(buffer_clear) Buffer line = {};

	json_object_object_foreach(fields, name, value) {
		buffer_printf(&line, "%s%s=", line.size > 0 ? " " : "", name);
		if (json_object_is_type(value, json_type_int) &&
		    json_object_get_uint64(value) > UINT32_MAX)
			buffer_printf(&line, "%#" PRIx64, json_object_get_uint64(value));
		else
			buffer_printf(&line, "%s", json_object_get_string(value));
	}

	grid_add(grid, "%s", line.size > 0 ? (const char *)line.data : "");
}

static void add_row(Grid *grid, json_object *event)
{
	char date[DATE_SIZE];

	if (json_get(event, "realtime_ns"))
		grid_add(grid, "%s", format_date(date, json_signed(event, "realtime_ns")));
	else
		grid_add(grid, "%.6f", (double)json_signed(event, "time_ns") / NSEC_PER_SEC);
	grid_add(grid, "%s", json_string(event, "cpu"));
	grid_add(grid, "%s", json_string(event, "name"));
	add_fields(grid, json_get(event, "fields"));
}

/* The hundreds of initcalls would bury the rest of a table, so there they have to be asked for. */
static bool is_wanted(const Arguments *args, const char *event)
{
	for (char **name = args->names; *name; name++)
		if (streq(*name, event))
			return true;

	return !args->names[0] && (args->given & ARG_JSON || !startswith(event, "initcall_"));
}

/* Of a boot: the times that --phase or --last selects, without the last. */
typedef struct Period {
	int64_t from, to;
} Period;

static bool is_selected(const Arguments *args, Period period, const BootHit *hit)
{
	return hit->time >= period.from && hit->time < period.to && is_wanted(args, hit->name) &&
	       (!(args->given & ARG_CPU) || hit->cpu == args->cpu);
}

static void add_live_hits(const Arguments *args, Period period, json_object *all,
			  json_object *result)
{
	for (size_t i = 0; i < json_length(all); i++) {
		json_object *item = json_at(all, i);
		BootHit hit = { .name = json_string(item, "name"),
				.time = json_signed(item, "time_ns"),
				.cpu = json_signed(item, "cpu") };

		if (is_selected(args, period, &hit))
			json_append(json_get(result, "events"), json_object_get(item));
	}
}

/* A phase that has not ended lasts for ever, and one that has not begun never does. */
static Period find_live_period(const Arguments *args, json_object *snapshot)
{
	json_object *ends = json_get(snapshot, "PhaseEndNs");
	PhaseRange asked = PHASE_RANGE_ALL, current = PHASE_RANGE_ALL;
	Period period = { INT64_MIN, INT64_MAX };

	if (args->phase)
		(void)phase_range_parse(args->phase, &asked);
	(void)phase_range_parse(json_string(snapshot, "Phase"), &current);

	if (asked.first > current.first)
		period.from = INT64_MAX;
	else if (asked.first > PHASE_KERNEL)
		period.from = json_signed(ends, phase_name(asked.first - 1));
	if (asked.last < current.first)
		period.to = json_signed(ends, phase_name(asked.last));
	return period;
}

/* As for the counts, a phase has what came until pevd learned of its end. */
static Period find_stored_period(const Boot *boot, PhaseRange phases)
{
	Period period = { INT64_MIN, INT64_MAX };

	FOR_EACH(phase, boot->phases) {
		int64_t end = known(phase->counted_until) ? phase->counted_until : phase->end;

		if (phase->phase < phases.first)
			period.from = end;
		if (phase->phase == phases.last && phase != list_last(boot->phases))
			period.to = end;
	}

	return period;
}

/* The hits that were counted but are not in the list. */
static void add_missing(const Arguments *args, json_object *result, const char *name, uint64_t n)
{
	if (n > 0 && is_wanted(args, name))
		json_set_number(json_get(result, "missing"), name, n);
}

/* `withheld` says why, if the kernel withholds the rings, and the rare events with them. */
static int refuse_unrecorded(const char *name, const char *withheld)
{
	if (withheld)
		return log_error(-EINVAL, "The hits of %s are not recorded: %s.", name, withheld);

	return log_error(-EINVAL, "%s is not one of the rare events whose hits are recorded.",
			 name);
}

static void explain_withheld(json_object *result, const char *withheld)
{
	if (json_length(json_get(result, "events")) == 0 && withheld)
		explain_set(result, KEY_EMPTY, "Rare events are not recorded: %s.", withheld);
}

static int fetch_live(const Arguments *args, json_object *result)
{
	static const char *const keys[] = { "name", "time_ns", "cpu", "fields", NULL };
	CLEANUP(json_object_putp) json_object *snapshot = NULL;
	CLEANUP(json_object_putp) json_object *rows = NULL;
	CLEANUP(json_object_putp) json_object *all = NULL;
	CLEANUP(json_object_putp) json_object *counts = NULL;
	int r = (args->given & (ARG_PHASE | ARG_CPU) ? ask_counts(args, &counts) : 0) ?:
			ask_json("Events", &(Arguments){}, &rows)		      ?:
			ask_snapshot(&snapshot);
	const char *withheld =
		json_object_get_string(json_get(json_get(snapshot, "Unavailable"), "samples"));

	for (char **name = args->names; *name && r == 0; name++) {
		r = ask_check_event(snapshot, *name);
		if (r == 0 && !json_get(json_get(snapshot, "Unlisted"), *name))
			r = refuse_unrecorded(*name, withheld);
	}
	if (r < 0)
		return r;

	all = json_name_columns(rows, keys);
	add_live_hits(args, find_live_period(args, snapshot), all, result);
	add_symbols(json_get(result, "events"));
	if (!explain_future_phase(args, snapshot, result))
		explain_withheld(result, withheld);

	json_object_object_foreach(json_get(snapshot, "Unlisted"), name, unlisted)
		add_missing(args, result, name,
			    json_object_get_uint64(unlisted) +
				    json_number(json_get(snapshot, "Lost"), name));

	return 0;
}

static void add_last_hits(const Arguments *args, const Boot *boot, json_object *result)
{
	int64_t since = stored_last_since(args, boot, boot->death.recorded_since, result);

	FOR_EACH(hit, boot->last.recorded)
		if (is_selected(args, (Period){ since, INT64_MAX }, hit))
			json_append(json_get(result, "events"), json_of_hit(hit));
}

/* Its initcalls have their symbols already; this kernel's would be the wrong ones. */
static int fetch_stored(const Arguments *args, json_object *result)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	PhaseRange phases;
	int r = stored_open(args, args->wants_last_seconds ? WITH_LAST : WITH_RECORDED, &boot, &phases) ?:
			stored_check_cpu(args, boot);

	for (char **name = args->names; *name && r == 0; name++) {
		r = stored_check_event(boot, *name);
		if (r == 0 && !known(boot_event(boot, *name)->unlisted))
			r = refuse_unrecorded(*name, boot_unavailable(boot, "samples"));
	}
	if (r != 0)
		return r;

	if (args->wants_last_seconds) {
		add_last_hits(args, boot, result);
		return 0;
	}

	FOR_EACH(hit, boot->recorded)
		if (is_selected(args, find_stored_period(boot, phases), hit))
			json_append(json_get(result, "events"), json_of_hit(hit));
	explain_withheld(result, boot_unavailable(boot, "samples"));
	FOR_EACH(event, boot->events)
		if (known(event->unlisted))
			add_missing(args, result, event->name,
				    (uint64_t)event->unlisted + or_zero(event->lost));

	return 0;
}

/* The events to ask for, ending in NULL, so that others take none of the room for hits. */
static int choose_recorded(const Arguments *args, const Excerpt *e, Arena *arena, Names *out)
{
	for (char **name = args->names; *name && excerpt_has_data(e); name++) {
		const HistorySum *sum;
		int r = excerpt_find_recorded(e, *name, &sum);

		if (r < 0)
			return r;
	}

	FOR_EACH(sum, e->answer.sums)
		if (sum->event.flags & HISTORY_EVENT_RECORDED && is_wanted(args, sum->event.name))
			list_add(arena, out, sum->event.name);
	list_add(arena, out, NULL);
	return arena->error ? log_oom() : 0;
}

/* Of `n` hits, how many of the oldest --limit leaves out. */
static size_t count_left_out(const Arguments *args, size_t n, json_object *result)
{
	size_t left_out = n - MIN(n, arguments_limit(args, SIZE_MAX));

	if (left_out > 0)
		json_set_number(result, "omitted", left_out);
	return left_out;
}

/* They can be too many to hold as objects, so for a table they go straight to the grid. */
static int add_span_hits(const Arguments *args, const Excerpt *e, json_object *result, Grid *grid)
{
	CLEANUP(explanation_clear) Explanation explanation = {};

	for (size_t i = count_left_out(args, e->answer.hits.n, result); i < e->answer.hits.n; i++) {
		const HistoryHit *hit = &e->answer.hits.items[i];
		CLEANUP(json_object_putp) json_object *item = json_of_hit(&hit->hit);

		json_set_string(item, "boot_id", hit->boot_id);
		json_set_amount(item, "realtime_ns", hit->wall);
		if (args->given & ARG_JSON)
			json_append(json_get(result, "events"), json_as_printed(TAKE_PTR(item)));
		else
			add_row(grid, item);
	}

	excerpt_explain(e, &explanation);
	FOR_EACH(sum, e->answer.sums)
		if (sum->event.flags & HISTORY_EVENT_RECORDED && is_wanted(args, sum->event.name)) {
			add_missing(args, result, sum->event.name,
				    sum->tally.unlisted + sum->tally.lost);
			excerpt_explain_event(e, sum, &explanation);
		}

	return span_note(e, &explanation, result);
}

static int fetch_span(const Arguments *args, json_object *result, Grid *grid)
{
	CLEANUP(arena_clear) Arena arena = {};
	CLEANUP(span_clear) Span span = {};
	CLEANUP(excerpt_clear) Excerpt survey = {};
	CLEANUP(excerpt_clear) Excerpt e = {};
	HistoryQuestion question;
	Names names = {};
	int r = span_open(&span, args);

	if (r < 0)
		return r;

	question = span_question(&span.window, args, HISTORY_NO_SAMPLES);
	r = excerpt_init(&survey, &span.window, &question) ?:
		    choose_recorded(args, &survey, &arena, &names);
	if (r < 0)
		return r;

	question.wants_hits = true;
	question.hit_events = names.items;
	return excerpt_init(&e, &span.window, &question) ?: add_span_hits(args, &e, result, grid);
}

static void explain_no_hits(const Arguments *args, json_object *result)
{
	const char *when = args->given & ARG_SPAN ? "in that span" :
			   stored_is_wanted(args) ? "in that boot" :
						    "since boot";
	const char *filters = args->given & (ARG_PHASE | ARG_CPU) ? " with those filters" : "";

	if (json_length(json_get(result, "events")) > 0 || json_get(result, KEY_EMPTY))
		return;

	if (json_object_object_length(json_get(result, "missing")) > 0)
		explain_set(result, KEY_EMPTY, "%s hits %s%s are lost, or too old to be listed.",
			    filters[0] ? "Any" : "All the", when, filters);
	else if (!args->names[0])
		explain_set(result, KEY_EMPTY, "No rare event%s was recorded %s%s.",
			    args->given & ARG_JSON ? "" : " other than an initcall", when, filters);
	else
		explain_set(result, KEY_EMPTY, "No hit of %s was recorded %s%s.",
			    args->names[1] ? "these events" : args->names[0], when, filters);
}

int command_events(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	CLEANUP(grid_clear) Grid grid = { .n_columns = 4, .left_aligned = 1 << 2 | 1 << 3 };
	size_t headings, left_out;
	int r;

	grid_add_headings(&grid, "TIME CPU EVENT FIELDS");
	headings = grid.cells.size;
	json_set(result, "events", json_object_new_array());
	json_set(result, "missing", json_object_new_object());

	if (args->given & ARG_SPAN && !args->wants_last_seconds)
		r = fetch_span(args, result, &grid);
	else
		r = stored_is_wanted(args) ? fetch_stored(args, result) : fetch_live(args, result);
	if (r < 0)
		return r;

	left_out = count_left_out(args, json_length(json_get(result, "events")), result);
	if (left_out > 0)
		json_object_array_del_idx(json_get(result, "events"), 0, left_out);
	if (grid.cells.size == headings)
		explain_no_hits(args, result);
	if (args->given & ARG_JSON) {
		json_print(result);
		explain_tell(result, NULL);
		return 0;
	}

	for (size_t i = 0; i < json_length(json_get(result, "events")); i++)
		add_row(&grid, json_at(json_get(result, "events"), i));
	r = grid_print(&grid);
	if (json_get(result, "omitted"))
		printf("%s earlier hits are left out; --limit 0 shows all.\n",
		       json_string(result, "omitted"));
	json_object_object_foreach(json_get(result, "missing"), name, n)
		printf("%s more of %s were counted%s, but are lost or too old to be listed.\n",
		       json_object_get_string(n), name,
		       args->given & (ARG_PHASE | ARG_CPU) ? " in all phases and on all CPUs" : "");
	explain_print_cover(result, stdout);
	if (!args->names[0])
		puts(args->given & (ARG_STORED | ARG_SPAN) ?
			     "For the initcalls, add initcall_start initcall_finish." :
			     "For the initcalls: pevctl events initcall_start initcall_finish");

	explain_tell(result, NULL);
	return r;
}
