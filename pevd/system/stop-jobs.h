/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/pool.h"
#include "model/boot.h"
#include "system/systemd.h"

/*
 * Follows the jobs of one systemd, which is PID 1 or a user's, over that one's own socket. It never waits
 * for an answer. Times are nanoseconds of CLOCK_BOOTTIME.
 */

/* A unit that has been heard of. */
typedef struct Followed {
	struct StopJobs *jobs;
	StopJob job; /* its result is NULL unless the unit has had one */
	uint32_t id; /* the job's */
	LIST(StopStage) stages;

	int64_t changed; /* from stop_jobs_ask_state(): when it entered its state, or 0 */
	const char *cgroup;
	int64_t next_look; /* at the last stage's processes */
	int64_t last_seen; /* a PID */
	unsigned int lead; /* of the looks that agree with its task, over those that do not */
	bool has_timed_out;
} Followed;

typedef struct StopJobs {
	sd_bus *bus; /* NULL once systemd has hung up */
	const char *manager; /* as in a StopJob */
	Arena arena;
	Pool names;
	LIST(Followed *) units; /* by name */
	int64_t clock; /* the latest time that systemd has told */
	int64_t suspended; /* how far that clock is ahead of systemd's */
	size_t max_size; /* of the arena. Past it, systemd is left */

	/* These may be NULL. The second is called once the jobs that were running have been ended. */
	void (*job_added)(void *userdata, const Followed *unit);
	void (*hung_up)(void *userdata);
	void *userdata;
} StopJobs;

/* On one that has `manager`, and all from `suspended` on. It takes a connected socket over. */
int stop_jobs_start(StopJobs *jobs, sd_event *loop, int fd, int priority);
void stop_jobs_clear(StopJobs *jobs);

/* NULL if the unit has had no job. */
const Followed *stop_jobs_find(const StopJobs *jobs, const char *name);
/* Asks for the state of a unit, even if it has no job. */
Followed *stop_jobs_ask_state(StopJobs *jobs, const char *name);
/* Finds out which processes the slow jobs are waiting for. Call it several times a second. */
void stop_jobs_look(StopJobs *jobs);
