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

static void add_wanted(const Arguments *args, json_object *result, json_object *all)
{
	for (size_t i = 0; i < json_length(all); i++)
		if (is_wanted(args, json_string(json_at(all, i), "name")))
			json_append(json_get(result, "events"), json_object_get(json_at(all, i)));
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
	int r = ask_json("Events", args, &rows) ?: ask_snapshot(&snapshot);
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
	add_wanted(args, result, all);
	add_symbols(json_get(result, "events"));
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
		if (hit->time >= since && is_wanted(args, hit->name))
			json_append(json_get(result, "events"), json_of_hit(hit));
}

/* Its initcalls have their symbols already; this kernel's would be the wrong ones. */
static int fetch_stored(const Arguments *args, json_object *result)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	int r = stored_open(args, args->boot, args->wants_last_seconds ? WITH_LAST : WITH_RECORDED,
			    &boot, NULL);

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
		if (is_wanted(args, hit->name))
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

/* They can be too many to hold as objects, so for a table they go straight to the grid. */
static int add_span_hits(const Arguments *args, const Excerpt *e, json_object *result, Grid *grid)
{
	CLEANUP(explanation_clear) Explanation explanation = {};

	FOR_EACH(hit, e->answer.hits) {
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

	question = history_question(span.window.span);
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

	if (json_length(json_get(result, "events")) > 0 || json_get(result, KEY_EMPTY))
		return;

	if (json_object_object_length(json_get(result, "missing")) > 0)
		explain_set(result, KEY_EMPTY, "All the hits %s are lost, or too old to be listed.",
			    when);
	else if (!args->names[0])
		explain_set(result, KEY_EMPTY, "No rare event%s was recorded %s.",
			    args->given & ARG_JSON ? "" : " other than an initcall", when);
	else
		explain_set(result, KEY_EMPTY, "No hit of %s was recorded %s.",
			    args->names[1] ? "these events" : args->names[0], when);
}

int command_events(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();
	CLEANUP(grid_clear) Grid grid = { .n_columns = 4, .left_aligned = 1 << 2 | 1 << 3 };
	size_t headings;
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
	json_object_object_foreach(json_get(result, "missing"), name, n)
		printf("%s more of %s were counted, but are lost or too old to be listed.\n",
		       json_object_get_string(n), name);
	explain_print_cover(result, stdout);
	if (!args->names[0])
		puts(args->given & (ARG_STORED | ARG_SPAN) ?
			     "For the initcalls, add initcall_start initcall_finish." :
			     "For the initcalls: pevctl events initcall_start initcall_finish");

	explain_tell(result, NULL);
	return r;
}
