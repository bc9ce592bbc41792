/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/arena.h"

/* What a boot's record has of its shutdown. Times and unknown values are as in boot.h. */

/* The name of the job that stands for what PID 1 does once systemd's jobs are over. */
#define JOB_FINAL "systemd-shutdown"
/* The unit whose stop job is the last before the records' file system is unmounted. */
#define JOB_RELEASE "pevd-release.service"
/* Stages that are not systemd's states: two of JOB_FINAL, and the moment at which umount failed. */
#define STAGE_SYNC "sync"
#define STAGE_LAST_SIGTERM "last-sigterm"
#define STAGE_BUSY "busy"

#define SHUTDOWN_MAX_JOBS 100000
#define SHUTDOWN_MAX_STAGES 400000

/* How far it was seen. */
typedef enum ShutdownSeen {
	SEEN_PART, /* it was saved as it stood, and never again */
	SEEN_UNTIL_UNMOUNT, /* of the records' file system */
	SEEN_UNTIL_KILL, /* of the last processes */
} ShutdownSeen;

/* In the summary. */
typedef struct BootShutdown {
	bool is_known; /* then so are `start` and `end` */
	const char *action; /* reboot, poweroff, halt, kexec or soft-reboot */
	int64_t start, end;
	ShutdownSeen seen;
} BootShutdown;

typedef struct StopJob {
	const char *name;
	const char *manager; /* as in "user@1000.service"; NULL for PID 1 */
	int64_t start, end;
	const char *result; /* as in jobs.h */
	const char *after; /* its manager's jobs that it waited for, with a space between them */
	const char *file; /* the unit's; looked up only if the job was slow */
} StopJob;

#define TASK_RUNS "running"
#define TASK_IS_STOPPED "stopped"
#define TASK_IGNORES "ignored"
#define TASK_HANDLES "handled"

/* A process as /proc showed it. */
typedef struct StopTask {
	int64_t pid; /* unknown if there is no process */
	const char *name, *file, *unit;
	const char *state; /* one of the first two above, "sleeping" or "blocked" */
	const char *sigterm; /* one of the last two; NULL if it would end the process */
	const char *stack; /* as in "inner;outer" */
} StopTask;

/* One of the states that a job's unit went through. */
typedef struct StopStage {
	int32_t job; /* a position */
	const char *state; /* systemd's SubState, as in "stop-sigterm" */
	int64_t start; /* it lasts until the job's next stage, or its end */
	bool has_timed_out;
	StopTask task; /* the last that it was seen to wait for */
} StopStage;

typedef struct BootStops {
	LIST(StopJob) jobs;
	LIST(StopStage) stages; /* by job, and then in order */
} BootStops;

static inline bool stop_job_has_result(const StopJob *job, const char *result)
{
	return job->result && streq(job->result, result);
}

/* As "stop-sigterm" does: systemd has sent it, and waits for the processes to end. */
static inline bool stage_sends_signal(const char *state)
{
	return strstr(state, "-sig") || endswith(state, "-watchdog");
}

/* Whether systemd has given up on the SIGTERM of the stage before, as from "stop-sigterm" to "stop-sigkill". */
static inline bool stage_is_kill_of(const char *state, const char *before)
{
	size_t n = strcspn(state, "-");

	return endswith(before, "-sigterm") && strncmp(state, before, n + 1) == 0 &&
	       (streq(state + n, "-sigkill") || streq(state + n, "-watchdog"));
}

#define ACTION_SOFT_REBOOT "soft-reboot"
/* It has the shutdown saved before a soft reboot, as JOB_RELEASE does before an unmount. */
#define JOB_SOFT_REBOOT "pevd-soft-reboot.service"
