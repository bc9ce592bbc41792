/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"

/* What systemd did during a boot, and in which order it had to. Unknown values are as in boot.h. */

/* Beside systemd's own results: done, skipped, failed, timeout, dependency and canceled. */
#define JOB_RUNNING "running"
#define JOB_WAITING "waiting" /* for other jobs */

/* The name of the job in which systemd reads its units again. */
#define JOB_RELOAD "daemon-reload"
/* Of the one that waits for a missing root device, where no unit is known to. */
#define JOB_INIT "init"

typedef struct BootJob {
	const char *name; /* a unit, a generator's path, or JOB_RELOAD */
	/* A job that takes no time has the same in both. A device has no start. */
	int64_t start, end;
	const char *result;
	const char *after; /* units, with a space between them */
} BootJob;

typedef LIST(BootJob) BootJobs;

/* Where a person can change a cause. */
typedef struct BootSource {
	const char *name; /* a unit, or the path of a udev rule's helper */
	const char *file;
	const char *setting; /* as in "ExecStartPre", which started the process `pid` */
	int64_t pid;
} BootSource;

bool job_has_result(const BootJob *job, const char *result);
bool job_is_unit(const BootJob *job);
bool job_is_after(const BootJob *job, const char *unit);
/* Whether the device that a job of this name is ordered after is that of the root. */
bool job_wants_root(const char *name);
/* By their first times, those without any last. */
void jobs_sort(BootJobs *jobs);

/* systemd forgets the initramfs's jobs at switch-root, so pevd-units saves them here. */
#define INITRD_JOBS_FILE PEVD_RUNTIME_DIR "/initrd-jobs"

/* As text: a line with the version, and then "START END RESULT NAME AFTER..." for each. */
void jobs_encode(const BootJobs *jobs, Buffer *out);
/* Adds them to the list. It changes the text. */
int jobs_decode(BootJobs *jobs, Arena *arena, char *text);
