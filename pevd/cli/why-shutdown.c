/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"
#include "cli/commands.h"
#include "cli/json.h"
#include "cli/stored.h"
#include "cli/why-rows.h"
#include "render/json.h"

#define MAX_LISTED 8

static int open_last(Catalog *catalog, const char *directory, Boot **out)
{
	int r = catalog_open(catalog, directory);

	if (r < 0)
		return r;

	for (size_t i = catalog->entries.n; i-- > 0;) {
		CatalogEntry *entry = &catalog->entries.items[i];

		if (entry->has_shutdown && !entry->is_kept)
			return catalog_read(entry, WITH_SHUTDOWN, out);
	}

	return log_error(-ENOENT, "%s has no record of a shutdown. pevd records the next one.",
			 directory ?: BOOTS_DIR);
}

static int refuse(const Boot *boot)
{
	static const char *const reasons[] = {
		[STOP_UNKNOWN] = "it is still running, or pevd did not see it stop",
		[STOP_SHUTDOWN] =
			"it ran no stop jobs, as with systemctl reboot -f, or they could not be saved",
		[STOP_PANIC] = "its kernel panicked",
		[STOP_UNCLEAN] = "it stopped without one",
		[STOP_SOFT_REBOOT] =
			"it ran no stop jobs before its soft reboot, or they could not be saved",
	};

	return log_error(-ENOENT, "Boot %s has no record of a shutdown: %s.", boot->id,
			 reasons[boot->stopped]);
}

static void print_title(const StopPath *p)
{
	const Boot *boot = p->graph.boot;
	const BootShutdown *whole = &boot->shutdown;
	char duration[AMOUNT_SIZE];

	for (size_t i = 0; i < MIN(p->pending.n, MAX_LISTED); i++)
		printf("%s%s", i == 0 ? "These jobs were still running: " : ", ",
		       p->pending.items[i]->name);
	if (p->pending.n > MAX_LISTED)
		printf(" and %zu more", p->pending.n - MAX_LISTED);
	fputs(p->pending.n > 0 ? ".\n\n" : "", stdout);

	printf(whole->seen == SEEN_PART ?
		       "The shutdown of boot %s had not finished after %s. It had waited for:\n" :
		       "The shutdown of boot %s took %s. It waited for:\n",
	       boot->id, format_ns(duration, whole->end - whole->start));
}

static void print_causes(StopPath *p, size_t limit)
{
	int64_t rest = 0;

	why_print_headings();
	for (size_t i = 0; i < p->causes.n; i++) {
		const StopCause *cause = &p->causes.items[i];

		if (i >= limit)
			rest += cause->time;
		else
			why_print_cause(cause->time, cause->saving,
					stop_node_words(p, cause->node).text);
	}

	why_print_rest(rest,
		       arena_printf(&p->graph.arena, "%zu smaller causes.", p->causes.n - limit));
	why_print_rest(p->unexplained, "what is unexplained.");
}

static bool is_printed(const StopPath *p, size_t limit, const StopNode *node)
{
	for (size_t i = 0; i < MIN(p->causes.n, limit); i++)
		if (p->causes.items[i].node == node)
			return true;

	return false;
}

static void print_troubles(StopPath *p, size_t limit)
{
	size_t n = 0;

	FOR_EACH(node, p->troubles) {
		if (is_printed(p, limit, *node))
			continue;
		if (n++ == MAX_LISTED) {
			puts("  --json has the others.");
			return;
		}

		fputs(n == 1 ? "\nThis went wrong too:\n" : "", stdout);
		why_print_wrapped(stop_node_words(p, *node).text, printf("  "));
	}
}

static int print_steps(StopPath *p)
{
	CLEANUP(grid_clear) Grid grid = why_begin_steps();

	FOR_EACH(step, p->steps) {
		Step plain = stop_step_plain(step);

		why_add_step(&grid, &plain, stop_step_words(p, step));
	}

	putchar('\n');
	return grid_print(&grid);
}

static int explain(const Arguments *args, const Boot *boot)
{
	CLEANUP(stop_path_clear) StopPath path = {};
	size_t limit = why_limit(args);
	int r;

	if (stop_path_find(&path, boot, limit) < 0)
		return log_oom();

	if (args->given & ARG_JSON) {
		r = json_print_new(json_of_stop_path(&path, limit));
	} else {
		print_title(&path);
		print_causes(&path, limit);
		print_troubles(&path, limit);
		puts("\nSAVES is how much sooner the shutdown would end if that cause took no time.");
		why_print_wrapped(stop_path_unseen(&path), 0);
		r = args->given & ARG_STEPS ? print_steps(&path) : 0;
	}

	return r ?: path.graph.arena.error ? log_oom() : 0;
}

int command_why_shutdown(const Arguments *args)
{
	CLEANUP(catalog_clear) Catalog catalog = {};
	CLEANUP(boot_freep) Boot *boot = NULL;
	int r = args->boot ? stored_read(args, WITH_SHUTDOWN, &boot) :
			     open_last(&catalog, args->directory, &boot);

	if (!boot)
		return r;

	return boot->shutdown.is_known ? explain(args, boot) : refuse(boot);
}
