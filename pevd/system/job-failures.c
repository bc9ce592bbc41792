/* SPDX-License-Identifier: GPL-2.0 */
#include "system/job-failures.h"

#include <systemd/sd-journal.h>

#define MAX_FAILURES 4096

static const char *field_of(sd_journal *journal, const char *name, Arena *arena)
{
	size_t size, skip = strlen(name) + 1;
	const void *data;

	if (sd_journal_get_data(journal, name, &data, &size) < 0 || size <= skip)
		return NULL;

	return arena_escape(arena, arena_copy_bytes(arena, (const char *)data + skip, size - skip));
}

static void add_entry(const RunningBoot *running, sd_journal *journal, Arena *arena, BootJobs *jobs)
{
	const char *sent = field_of(journal, "_SOURCE_REALTIME_TIMESTAMP", arena);
	BootJob job = { field_of(journal, "UNIT", arena), UNKNOWN, UNKNOWN,
			.result = field_of(journal, "JOB_RESULT", arena) };
	uint64_t monotonic, realtime, delay;

	if (!job.name || sd_journal_get_monotonic_usec(journal, &monotonic, NULL) < 0 ||
	    sd_journal_get_realtime_usec(journal, &realtime) < 0)
		return;

	/* The entry's own times are those at which journald got round to it. */
	delay = sent ? realtime - strtoull(sent, NULL, 10) : 0;
	job.end = (int64_t)(monotonic - (delay < monotonic ? delay : 0)) * 1000 +
		  (int64_t)running->suspended;
	if (job.end < (int64_t)running->start)
		return;

	if (job_has_result(&job, "dependency"))
		job.start = job.end;
	list_add(arena, jobs, job);
}

int job_failures_add(const RunningBoot *running, Arena *arena, BootJobs *jobs)
{
	char boot[sizeof("_BOOT_ID=") + SD_ID128_STRING_MAX] = "_BOOT_ID=";
	const char *const matches[] = { "JOB_RESULT=failed",
					"JOB_RESULT=timeout",
					"JOB_RESULT=dependency",
					"JOB_TYPE=start",
					"_PID=1",
					boot };
	CLEANUP(sd_journal_closep) sd_journal *journal = NULL;
	size_t most = jobs->n + MAX_FAILURES;
	sd_id128_t id;
	int r = sd_id128_get_boot(&id);

	if (r >= 0)
		r = sd_journal_open(&journal, SD_JOURNAL_LOCAL_ONLY | SD_JOURNAL_SYSTEM);
	if (r < 0)
		return r;
	if (!sd_journal_has_runtime_files(journal) && !sd_journal_has_persistent_files(journal))
		return -ENODATA;

	sd_id128_to_string(id, boot + strlen(boot));
	for (size_t i = 0; i < ELEMENTSOF(matches) && r >= 0; i++)
		r = sd_journal_add_match(journal, matches[i], 0);
	while (r >= 0 && (r = sd_journal_next(journal)) > 0) {
		if (jobs->n == most)
			return -E2BIG;
		add_entry(running, journal, arena, jobs);
	}

	return r ?: arena->error;
}
