/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-event.h>

#include "daemon/keeper-processes.h"
#include "kernel/execs.h"

/* A program that is looked for at a drain, below the root of its parent. */
typedef struct LateExec {
	uint64_t path_hash;
	uint32_t pid, parent;
	uint32_t n_looks;
} LateExec;

/*
 * A namespace can end with its program, long before the next drain. This calls the handler at once
 * for a process that has executed a program in a mount namespace that its parent is not in.
 */
typedef struct ExecWatch {
	ExecHandler *handler;
	void *userdata;
	Execs *execs;
	sd_event_source *source;
	LateExec late[128]; /* the others, oldest first */
	size_t n_late;
} ExecWatch;

/* For one that has its handler. It must be stopped also after a failure. */
int exec_watch_start(ExecWatch *w, sd_event *loop);
void exec_watch_stop(ExecWatch *w);

/* After each drain. Adds the requests for the sampled programs of those that have ended. */
void exec_watch_add_checks(ExecWatch *w, ProcessChecks *checks, State *state);
