/* SPDX-License-Identifier: GPL-2.0 */
/* A record's jobs come from systemd, from its messages, and from what pevd-units has saved. */
#include "record/recorder-parts.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "system/job-failures.h"
#include "system/unit-jobs.h"

/* The real root's systemd knows how a job of the initramfs ended, but not what it came after. */
static void add_initrd_job(Boot *boot, size_t n_known, const BootJob *saved)
{
	for (size_t i = 0; i < n_known; i++) {
		BootJob *job = &boot->jobs.items[i];
		bool is_failure = !known(job->start) && known(job->end) && known(saved->end) &&
				  llabs(job->end - saved->end) < (int64_t)NSEC_PER_SEC / 10;

		if (!streq(job->name, saved->name) ||
		    !(is_failure || (known(job->start) && job->start == saved->start)))
			continue;

		job->start = saved->start;
		job->after = saved->after;
		return;
	}

	/* Its end is in the waits, where the other starts that systemd has forgotten are found. */
	if (known(saved->end))
		list_add(&boot->arenas[PART_JOBS], &boot->jobs, *saved);
}

static void add_initrd(Boot *boot, bool has_failures)
{
	CLEANUP(buffer_clear) Buffer text = {};
	size_t n_known = boot->jobs.n;
	BootJobs saved = {};
	int r = file_read_at_most(AT_FDCWD, INITRD_JOBS_FILE, INITRD_UNITS_MAX_SIZE, &text) ?:
			jobs_decode(&saved, &boot->arenas[PART_JOBS], (char *)text.data);

	if (r < 0) {
		log_warning_errno(r, "The order of the initramfs's jobs is unknown: cannot read %s",
				  INITRD_JOBS_FILE);
		return;
	}

	FOR_EACH(job, saved) {
		/* A failure is in the list already, and keeps its result. */
		job->result = job->result ?: has_failures ? "done" : NULL;
		add_initrd_job(boot, n_known, job);
	}
}

static void drop_later(Boot *boot)
{
	int64_t end = boot_end_time(boot);
	size_t n = 0;

	FOR_EACH(job, boot->jobs) {
		if ((known(job->start) ? job->start : job->end) > end)
			continue;

		if (job->end > end)
			*job = (BootJob){ job->name, job->start, UNKNOWN, JOB_RUNNING, job->after };
		boot->jobs.items[n++] = *job;
	}

	boot->jobs.n = n;
}

int recorder_add_jobs(const Recorder *rec, UnitWatch *watch, Boot *boot)
{
	Arena *arena = &boot->arenas[PART_JOBS];
	bool has_switched = rec->wait.marks.initrd &&
			    rec->wait.marks.userspace > rec->wait.marks.initrd;
	bool has_failures = job_failures_add(&rec->running, arena, &boot->jobs) == 0;
	int r = boot->end == END_FINISHED ? 0 : unit_watch_add_pending(watch, arena, &boot->jobs);

	if (r == 0 && has_switched)
		r = unit_watch_load_switch_root(watch);
	r = r ?: unit_watch_load_orders(watch);
	r = r ?: unit_watch_add_jobs(watch, has_failures, arena, &boot->jobs);
	if (r < 0)
		return r;

	if (has_switched)
		add_initrd(boot, has_failures);
	drop_later(boot);
	jobs_sort(&boot->jobs);
	return arena->error;
}
