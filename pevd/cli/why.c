/* SPDX-License-Identifier: GPL-2.0 */
#include <inttypes.h>

#include "base/log.h"
#include "base/progress.h"
#include "cli/commands.h"
#include "cli/explaining.h"
#include "cli/json.h"
#include "cli/stored.h"
#include "cli/why-rows.h"
#include "render/death.h"
#include "render/json.h"

#define MAX_PENDING 8

static void print_title(const Path *p, const char *until)
{
	const char *boot = p->graph.boot->soft_reboot.is_known ? "The soft reboot" : "The boot";
	char duration[AMOUNT_SIZE];

	format_ns(duration, p->end - p->start);
	if (p->is_reached && until)
		printf("%s was reached after %s. It waited for:\n", until, duration);
	else if (p->is_reached)
		printf("%s took %s. It waited for:\n", boot, duration);
	else
		printf("%s had not %s after %s. It had waited for:\n", until ?: boot,
		       until ? "been reached" : "finished", duration);
}

static void print_pending(Path *p)
{
	const Step *last = list_last(p->steps);

	/* The log of waits can have ended long before. */
	if (p->steps.n > 1 && last->state == STEP_UNKNOWN &&
	    last->start >= p->graph.boot->wait_span.until - 1000)
		last--;

	FOR_EACH(cause, p->causes)
		if (last && cause->id == last->cause) {
			printf("The boot is waiting for ");
			why_print_wrapped(path_cause_text(p, cause), 0);
		}

	for (size_t i = 0; i < MIN(p->pending.n, MAX_PENDING); i++)
		printf("%s%s", i == 0 ? "These jobs are running: " : ", ",
		       p->pending.items[i]->is.name);
	if (p->pending.n > MAX_PENDING)
		printf(" and %zu more", p->pending.n - MAX_PENDING);
	puts(p->pending.n > 0 ? ".\n" : "");
}

static void print_causes(Path *p, size_t limit)
{
	const BootWaitSpan *span = &p->graph.boot->wait_span;
	int64_t rest = 0, early = path_time_before_log(p);
	char saving[AMOUNT_SIZE];

	why_print_headings();
	for (size_t i = 0; i < p->causes.n; i++) {
		const Cause *cause = &p->causes.items[i];

		if (i >= limit)
			rest += cause->time;
		else
			why_print_cause(cause->time, cause->saving, path_cause_text(p, cause));
	}

	why_print_rest(rest,
		       arena_printf(&p->graph.arena, "%zu smaller causes.", p->causes.n - limit));
	why_print_rest(
		early,
		p->graph.boot->soft_reboot.is_known ?
			"the time before pevd was back." :
			"the time before pevd started, which only the patched kernel records.");
	why_print_rest(p->unexplained - early, "what is unexplained.");

	if (span->lost > 0)
		printf("\n%" PRId64 " records of waits were lost.", span->lost);
	if (span->until < p->end)
		printf("\nThe log of waits was full, or ended, %s before that.",
		       format_ns(saving, p->end - MAX(span->until, p->start)));
	if (!p->is_reached)
		puts("\nSAVES is unknown until the wait is over.");
	else
		printf("\nSAVES is how much sooner %s if that cause took no time.\n",
		       p->goal.is_finish ? "the end of the boot would come" :
					   "the unit would be reached");
}

static int print_steps(Path *p)
{
	CLEANUP(grid_clear) Grid grid = why_begin_steps();

	FOR_EACH(step, p->steps)
		why_add_step(&grid, step, path_step_words(p, step));

	putchar('\n');
	return grid_print(&grid);
}

static int print_death(const Boot *boot)
{
	CLEANUP(buffer_clear) Buffer text = {};

	death_put_text(boot, &text);
	if (text.error)
		return log_oom();

	printf("%s%s", (const char *)text.data, path_can_be_found(boot) ? "\n" : "");
	return 0;
}

/* The log of waits has died with it. */
static int print_only_death(const Arguments *args, const Boot *boot)
{
	json_object *result;

	if (!(args->given & ARG_JSON))
		return print_death(boot);

	result = json_object_new_object();
	json_set_text(result, "boot_id", boot->id);
	json_set_bool(result, "finished", boot->end == END_FINISHED);
	json_set_amount(result, "duration_ns", boot->phases.n > 0 ? boot_duration(boot) : UNKNOWN);
	json_set_amount(result, "unexplained_ns",
			boot->phases.n > 0 ? boot_duration(boot) : UNKNOWN);
	json_set(result, "death", json_of_death(boot));
	json_set_list(result, "causes");
	json_set_list(result, "steps");
	return json_print_new(result);
}

static int find_causes(Explained *e, const Arguments *args, size_t limit)
{
	CLEANUP(progress_end) Progress progress = {};
	int r;

	progress_begin(&progress, "Finding the critical path", 0);
	r = explained_open(e, args);
	if (r < 0 || !path_can_be_found(e->boot))
		return r;

	return path_find_savings(&e->path, limit) < 0 ? log_oom() : 0;
}

int command_why(const Arguments *args)
{
	CLEANUP(explained_clear) Explained e = { .tells_death = !args->until };
	size_t limit = why_limit(args);
	int r;

	if (args->given & ARG_SHUTDOWN)
		return command_why_shutdown(args);

	r = find_causes(&e, args, limit);
	if (r < 0)
		return r;
	if (!path_can_be_found(e.boot))
		return print_only_death(args, e.boot);
	if (args->given & ARG_JSON)
		return json_print_path(&e.path, limit, stdout) < 0 ? log_oom() : 0;

	r = e.tells_death && e.boot->death.is_known ? print_death(e.boot) : 0;
	if (r < 0)
		return r;

	if (!e.path.is_reached)
		print_pending(&e.path);
	stored_print_power_on(e.boot);
	print_title(&e.path, args->until ? arena_escape(&e.path.graph.arena, args->until) : NULL);
	print_causes(&e.path, limit);
	r = args->given & ARG_STEPS ? print_steps(&e.path) : 0;
	return r ?: e.path.graph.arena.error ? log_oom() : 0;
}
