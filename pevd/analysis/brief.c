/* SPDX-License-Identifier: GPL-2.0 */
/* The kept file has a line that says what it holds for, and then one for each of a brief's members. */
#include "analysis/brief.h"

#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "analysis/check.h"
#include "base/file.h"
#include "base/log.h"

#define CACHE_NAME "verdict"
#define MAX_CACHE_SIZE (16 << 20)

static void put_key(const Boot *boot, const Settings *settings, Buffer *out)
{
	struct stat st;

	buffer_printf(out, "%s %s %" PRIx64 " %u", PEVD_VERSION, boot->id,
		      (uint64_t)(stat(boot->path, &st) < 0 ?
					 0 :
					 st.st_mtim.tv_sec * NSEC_PER_SEC + st.st_mtim.tv_nsec),
		      settings->baseline_boots);

	/* pevctl accept writes there. */
	if (stat(BOOTS_DIR "/" KEPT_FOLDER, &st) == 0)
		buffer_printf(out, " %jd.%ld", (intmax_t)st.st_mtim.tv_sec, st.st_mtim.tv_nsec);
	for (const Budget *b = settings->budgets; b < settings->budgets + settings->n_budgets; b++)
		buffer_printf(out, " %d:%s:%" PRIu64, b->kind, b->pattern, b->limit);
	buffer_printf(out, "\n");
}

static bool recall(const char *path, const char *key, Arena *arena, Brief *out)
{
	CLEANUP(buffer_clear) Buffer file = {};
	const char *lines[4];
	char *rest;

	if (file_read_at_most(AT_FDCWD, path, MAX_CACHE_SIZE, &file) < 0)
		return false;

	rest = (char *)startswith((const char *)file.data, key);
	for (size_t i = 0; i < ELEMENTSOF(lines); i++)
		lines[i] = strsep(&rest, "\n");
	if (!rest)
		return false;

	for (out->outcome = 0; out->outcome < N_OUTCOMES; out->outcome++)
		if (streq(lines[0], outcome_name(out->outcome)))
			break;

	out->n_findings = strtoul(lines[1], NULL, 10);
	out->culprit = out->n_findings > 0 ? arena_escape(arena, lines[2]) : NULL;
	out->metric = out->n_findings > 0 ? arena_escape(arena, lines[3]) : NULL;
	return out->outcome < N_OUTCOMES;
}

static int check_running_boot(const Settings *settings, Arena *arena, Brief *out)
{
	CLEANUP(check_clear) Check check = {};
	int r = check_run(&check, &(CheckRequest){ .boots = (char *const[]){ NULL } }, settings);
	const Finding *first = list_first(check.verdict.findings);

	*out = (Brief){ check.verdict.outcome, check.verdict.findings.n,
			first ? arena_copy(arena, finding_name(first)) : NULL,
			first ? culprit_metric(&first->culprit) : NULL };
	return r;
}

int brief_get(const Boot *boot, const char *cache, Arena *arena, Brief *out)
{
	CLEANUP(settings_clear) Settings settings = {};
	CLEANUP(buffer_clear) Buffer file = {};
	const char *path = cache ? arena_printf(arena, "%s/" CACHE_NAME, cache) : NULL;
	int r;

	/* pevd has warned of what is wrong in them. */
	if (settings_read(NULL, &settings) < 0)
		return log_oom();

	put_key(boot, &settings, &file);
	if (path && !file.error && recall(path, (const char *)file.data, arena, out))
		return 0;

	r = check_running_boot(&settings, arena, out);
	if (r != 0 || !path)
		return r;

	buffer_printf(&file, "%s\n%zu\n%s\n%s\n", outcome_name(out->outcome), out->n_findings,
		      out->culprit ?: "", out->metric ?: "");
	r = file.error ?: file_replace(path, file.data, file.size);
	if (r < 0)
		log_warning_errno(r, "Cannot keep the verdict in %s", path);
	return 0;
}
