/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "system/stop-jobs.h"

#define STOP_WATCH_UNIT "pevd-shutdown.service"
#define STOP_WATCH_MAX_USERS 64

/* Follows a shutdown from within STOP_WATCH_UNIT: PID 1's jobs, the users' jobs, and what comes after. */
typedef struct StopWatch {
	sd_event *loop;
	StopJobs system, users[STOP_WATCH_MAX_USERS];
	size_t n_users;
	const Followed *own;
	int64_t began;
	void (*hung_up)(void *userdata);
	void *userdata;

	/* JOB_FINAL's, which begins when PID 1 hangs up. */
	StopStage sync, last_sigterm;
} StopWatch;

/* On a zeroed one. */
int stop_watch_start(StopWatch *w, sd_event *loop, void (*hung_up)(void *userdata), void *userdata);
void stop_watch_clear(StopWatch *w);

/* Call it several times a second. */
void stop_watch_look(StopWatch *w);
/* Once PID 1 has sent its SIGTERM to all: the first notes that, and the second who is left. */
void stop_watch_begin_last(StopWatch *w);
void stop_watch_look_at_last(StopWatch *w);

/* As in a BootShutdown. It is NULL until systemd has answered. */
const char *stop_watch_action(const StopWatch *w);
/* Whether PID 1 has done all of its jobs. */
bool stop_watch_is_through(const StopWatch *w);

/* Gives the boot its shutdown, as it stands. The strings stay the watch's. */
void stop_watch_export(const StopWatch *w, ShutdownSeen seen, Boot *boot);
