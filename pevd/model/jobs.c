/* SPDX-License-Identifier: GPL-2.0 */
#include "model/jobs.h"

#include <inttypes.h>

#include "model/boot.h"

#define HEADER "pevd-jobs 1"
#define NO_RESULT "-"

bool job_has_result(const BootJob *job, const char *result)
{
	return job->result && streq(job->result, result);
}

bool job_is_unit(const BootJob *job)
{
	return !strchr(job->name, '/') && !streq(job->name, JOB_RELOAD);
}

bool job_is_after(const BootJob *job, const char *unit)
{
	size_t n = strlen(unit);

	for (const char *at = job->after; n > 0 && at && (at = strstr(at, unit)); at += n)
		if ((at == job->after || at[-1] == ' ') && (at[n] == ' ' || at[n] == '\0'))
			return true;

	return false;
}

bool job_wants_root(const char *name)
{
	return streq(name, "sysroot.mount") || startswith(name, "initrd-root-") ||
	       startswith(name, "systemd-fsck-root") || streq(name, JOB_INIT);
}

static uint64_t first_time(const BootJob *job)
{
	return (uint64_t)(known(job->start) ? job->start : job->end);
}

static int compare_jobs(const void *left, const void *right)
{
	const BootJob *a = left, *b = right;

	return COMPARE(first_time(a), first_time(b)) ?: strcmp(a->name, b->name);
}

void jobs_sort(BootJobs *jobs)
{
	list_sort(*jobs, compare_jobs);
}

void jobs_encode(const BootJobs *jobs, Buffer *out)
{
	buffer_printf(out, HEADER "\n");
	FOR_EACH(job, *jobs)
		buffer_printf(out, "%" PRId64 " %" PRId64 " %s %s %s\n", or_zero(job->start),
			      or_zero(job->end), job->result ?: NO_RESULT, job->name,
			      job->after ?: "");
}

static bool take_time(char **line, int64_t *out)
{
	const char *word = strsep(line, " ");
	size_t n = strspn(word, "0123456789");

	*out = strtoll(word, NULL, 10) ?: UNKNOWN;
	return *line && n > 0 && n <= 18 && word[n] == '\0';
}

int jobs_decode(BootJobs *jobs, Arena *arena, char *text)
{
	if (!streq(strsep(&text, "\n"), HEADER))
		return -EPROTONOSUPPORT;

	while (text && *text) {
		char *line = strsep(&text, "\n");
		const char *result, *name;
		BootJob job = {};

		if (!text || !take_time(&line, &job.start) || !take_time(&line, &job.end))
			return -EBADMSG;

		result = strsep(&line, " ");
		name = strsep(&line, " ");
		if (!line || !result[0] || !name[0] || (known(job.end) && job.end < job.start))
			return -EBADMSG;

		job.name = arena_escape(arena, name);
		if (strlen(job.name) > WAITS_MAX_NAME)
			return -EBADMSG;

		job.result = streq(result, NO_RESULT) ? NULL : arena_escape(arena, result);
		job.after = line[0] ? arena_escape(arena, line) : NULL;
		list_add(arena, jobs, job);
	}

	return arena->error;
}
