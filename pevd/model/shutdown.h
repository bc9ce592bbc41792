/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/arena.h"

/* What a boot's record has of its shutdown. Times and unknown values are as in boot.h. */

/* The name of the job that stands for what PID 1 does once systemd's jobs are over. */
#define JOB_FINAL "systemd-shutdown"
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
	const char *action; /* reboot, poweroff, halt or kexec */
	int64_t start, end;
	ShutdownSeen seen;
} BootShutdown;

typedef struct StopJob {
	const char *name;
	const char *manager; /* as in "user@1000.service"; NULL for PID 1 */
	int64_t start, end;
	const char *result; /* as in jobs.h */
	const char *after; /* its manager's jobs that it waited for, with a space between them */
} StopJob;

/* A process as /proc showed it. */
typedef struct StopTask {
	int64_t pid; /* unknown if there is no process */
	const char *name, *file, *unit;
	const char *state; /* "running", "sleeping", "blocked" or "stopped" */
	const char
		*sigterm; /* "ignored", "blocked" or "caught"; NULL if it would end the process */
	const char *stack; /* as in "inner;outer" */
} StopTask;

/* One of the states that a job's unit went through. */
typedef struct StopStage {
	int32_t job; /* a position */
	const char *state; /* systemd's SubState, as in "stop-sigterm" */
	int64_t start; /* it lasts until the job's next stage, or its end */
	bool has_timed_out;
	StopTask task; /* what it was last seen to wait for */
} StopStage;

typedef struct BootStops {
	LIST(StopJob) jobs;
	LIST(StopStage) stages; /* by job, and then in order */
} BootStops;
