/* SPDX-License-Identifier: GPL-2.0 */
#include <inttypes.h>

#include "base/log.h"
#include "base/progress.h"
#include "cli/ask.h"
#include "cli/commands.h"
#include "cli/explain.h"
#include "cli/grid.h"
#include "cli/screen.h"
#include "cli/span.h"
#include "cli/stored-profile.h"
#include "cli/stored.h"
#include "system/bus-names.h"

#define DEFAULT_ROWS 20
#define REFRESH_MSEC 2000
/* The title, a blank line, the headings, and the line that the cursor ends on. */
#define OTHER_LINES 4

typedef struct Top {
	Arguments args; /* asks for every row, so that shares are of the whole */
	bool is_ns;
	bool lacks_data; /* so `lost` is not known */
	uint64_t lost;
	uint64_t total; /* of a record's rows, listed or not */
	json_object *notes;
} Top;

/* A list of objects with a name and a weight, heaviest first. */
static int fetch(const Top *top, json_object **out)
{
	CLEANUP(json_object_putp) json_object *rows = NULL;
	int r = ask_json("Top", &top->args, &rows);

	if (r == 0)
		*out = json_name_columns(rows, (const char *[]){ "name", "weight", NULL });
	return r;
}

static void add_row(json_object *rows, const char *name, uint64_t weight)
{
	json_object *row = json_append(rows, json_object_new_object());

	json_set_string(row, "name", name);
	json_set_number(row, "weight", weight);
}

static uint64_t total_of(json_object *rows)
{
	uint64_t total = 0;

	for (size_t i = 0; i < json_length(rows); i++)
		total += json_number(json_at(rows, i), "weight");

	return total;
}

static int print_rows(const Top *top, json_object *rows, size_t limit)
{
	CLEANUP(grid_clear) Grid grid = { .n_columns = 3, .left_aligned = 1 << 2 };
	/* Past what the daemon returns, the whole is not known. */
	uint64_t total = json_length(rows) < PEVD_TOP_MAX_ROWS ? total_of(rows) : top->total;

	grid_add_headings(&grid, top->is_ns ? "SHARE TIME NAME" : "SHARE HITS NAME");
	for (size_t i = 0; i < MIN(limit, json_length(rows)); i++) {
		uint64_t weight = json_number(json_at(rows, i), "weight");

		if (total > 0)
			grid_add(&grid, "%.1f%%", 100.0 * (double)weight / (double)total);
		else
			grid_add(&grid, "-");
		grid_add_amount(&grid, weight, top->is_ns);
		grid_add(&grid, "%s", json_string(json_at(rows, i), "name"));
	}

	return grid_print(&grid);
}

static int compare_weights(const void *left, const void *right)
{
	return COMPARE(json_number(*(json_object *const *)right, "weight"),
		       json_number(*(json_object *const *)left, "weight"));
}

/* The rows that have gained weight since `before`, with what they have gained. */
static json_object *rise_of(json_object *before, json_object *now)
{
	CLEANUP(json_object_putp) json_object *old = json_object_new_object();
	json_object *rise = json_object_new_array();
	/* A row that is new to a list which was cut short may have had as much as its last. */
	uint64_t unlisted = json_number(json_at(before, PEVD_TOP_MAX_ROWS - 1), "weight");

	for (size_t i = 0; i < json_length(before); i++)
		json_share(old, json_string(json_at(before, i), "name"),
			   json_get(json_at(before, i), "weight"));

	for (size_t i = 0; i < json_length(now); i++) {
		const char *name = json_string(json_at(now, i), "name");
		uint64_t is = json_number(json_at(now, i), "weight");
		uint64_t was = json_get(old, name) ? json_number(old, name) : unlisted;

		/* What is folded has only moved there. */
		if (is > was && !streq(name, "[folded]"))
			add_row(rise, name, is - was);
	}

	json_object_array_sort(rise, compare_weights);
	return rise;
}

/* Shows the totals first, and from then on what has happened since the last frame. */
static int run_live(const Top *top, json_object **rows, size_t limit)
{
	CLEANUP(json_object_putp) json_object *shown = json_object_get(*rows);
	const char *span = "since boot", *why_empty = json_string(top->notes, KEY_EMPTY);
	int r;

	screen_enter();
	for (;; span = "since the last refresh") {
		unsigned int lines = screen_begin_frame();
		json_object *next = NULL;

		printf("%s by %s, %s. Press q to leave.\n\n", top->args.event, top->args.by, span);
		r = print_rows(top, shown, MIN(limit, MAX(lines, OTHER_LINES + 1) - OTHER_LINES));
		if (json_length(shown) == 0)
			puts(json_length(*rows) == 0 && why_empty[0] ?
				     why_empty :
				     "No sample has come since the last refresh.");
		if (r < 0 || !screen_show(REFRESH_MSEC))
			break;

		r = fetch(top, &next);
		if (r < 0)
			break;

		json_object_put(shown);
		shown = rise_of(*rows, next);
		json_object_put(*rows);
		*rows = next;
	}

	/* The reason for a failure goes with the alternate screen. */
	screen_leave();
	json_object_object_del(top->notes, KEY_EMPTY);
	explain_tell(top->notes, NULL);
	return r < 0 ? log_error(r, "pevd no longer answers. See systemctl status pevd.") : 0;
}

static void print_json(const Top *top, json_object *rows, size_t limit)
{
	CLEANUP(json_object_putp) json_object *result = json_object_new_object();

	if (json_length(rows) > limit)
		json_object_array_del_idx(rows, limit, json_length(rows) - limit);

	json_object_object_add(result, "event", json_object_new_string(top->args.event));
	json_object_object_add(result, "by", json_object_new_string(top->args.by));
	json_object_object_add(result, "unit", json_object_new_string(top->is_ns ? "ns" : "hits"));
	json_set(result, "lost", top->lacks_data ? NULL : json_object_new_uint64(top->lost));
	json_share(result, "top", rows);
	explain_tell(top->notes, result);
	json_print(result);
}

static int rank_span(Top *top, Ranking *ranking)
{
	int64_t lost = UNKNOWN;
	int r = span_rank(&top->args, ranking, &top->is_ns, &lost, top->notes);

	top->lacks_data = !known(lost);
	top->lost = or_zero(lost);
	return r;
}

static int open_stored(Top *top, json_object **rows)
{
	CLEANUP(ranking_clear) Ranking ranking = {};
	int r;

	ranking_init(&ranking);
	r = span_is_wanted(&top->args) ?
		    rank_span(top, &ranking) :
		    stored_profile_rank(&top->args, &ranking, &top->is_ns, &top->lost, top->notes);
	if (r != 0)
		return r;

	*rows = json_object_new_array();
	for (uint32_t i = 0; i < ranking_size(&ranking); i++) {
		top->total += ranking_weight(&ranking, i);
		if (i < PEVD_TOP_MAX_ROWS)
			add_row(*rows, ranking_name(&ranking, i), ranking_weight(&ranking, i));
	}

	return 0;
}

/* `goes_on` becomes false for an event that has stopped. */
static int open_running(Top *top, json_object **rows, bool *goes_on)
{
	CLEANUP(json_object_putp) json_object *snapshot = NULL;
	const char *event = top->args.event;
	int r = explain_filters(&top->args, top->notes) ?:
			fetch(top, rows)		?:
							  ask_snapshot(&snapshot);

	if (r < 0)
		return r;
	/* The first sample may have come in between. */
	if (json_length(*rows) > 0)
		json_object_object_del(top->notes, KEY_EMPTY);

	top->is_ns = streq(json_string(json_get(snapshot, "Units"), event), "ns");
	top->lost = json_number(json_get(snapshot, "Lost"), event);

	if (!json_get(json_get(snapshot, "Counts"), event)) {
		top->is_ns = true;
		top->lost = json_number(json_get(snapshot, "OffCpu"), "lost");
		*goes_on = *goes_on && !json_get(json_get(snapshot, "OffCpu"), "until_ns");
	}

	return 0;
}

int command_top(const Arguments *args)
{
	/* A phase, a span or a record is a question about the past, and gets one answer. */
	bool live = isatty(STDOUT_FILENO) &&
		    !(args->given & (ARG_JSON | ARG_PHASE | ARG_SPAN | ARG_STORED));
	CLEANUP(json_object_putp) json_object *notes = json_object_new_object();
	CLEANUP(json_object_putp) json_object *rows = NULL;
	CLEANUP(progress_end) Progress progress = {};
	Top top = { .args = *args, .notes = notes };
	size_t limit;
	int r;

	top.args.event = args->event ?: PEVD_DEFAULT_EVENT;
	top.args.by = args->by ?: "symbol";
	top.args.format = NULL;
	top.args.given |= ARG_LIMIT;
	top.args.limit = PEVD_TOP_MAX_ROWS;

	progress_begin(&progress, "Ranking the samples", 0);
	r = span_is_wanted(args) || stored_is_wanted(args) ? open_stored(&top, &rows) :
							     open_running(&top, &rows, &live);
	progress_end(&progress);
	if (r != 0)
		return r;

	limit = arguments_limit(args, live ? SIZE_MAX : DEFAULT_ROWS);
	if (live)
		return run_live(&top, &rows, limit);
	if (args->given & ARG_JSON) {
		print_json(&top, rows, limit);
		return 0;
	}

	r = print_rows(&top, rows, limit);
	explain_print_cover(notes, stdout);
	if (top.lost > 0 && !span_is_wanted(args))
		printf("%" PRIu64 " samples were lost %s, and are not in this.\n", top.lost,
		       stored_is_wanted(args) ? "in that boot" : "since boot");
	explain_tell(notes, NULL);
	return r;
}
