/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "daemon/core.h"
#include "model/query.h"

/*
 * Answers that need symbols come from pevd-worker, a process for each, so that neither a slow
 * export nor a bad ELF file can hold up draining. A few run at once and the others wait their turn.
 */
typedef struct Jobs Jobs;

typedef struct JobRequest {
	sd_bus_message *call; /* which owns the strings in here; NULL for the daemon's own job */
	Query query;
	const char *command, *argument; /* the second may be NULL */
	/* Or, for another program that takes no input, its arguments, each with its NUL. Copied. */
	const Buffer *words;
	uint32_t limit;
	/* May be NULL. Adds to the worker's input, after the profile. */
	void (*put_more)(const void *userdata, Buffer *out);
	const void *userdata;
	/*
	 * Reply with what the worker wrote, which is sealed. An error is sent for it. Without a
	 * call, it is also given any error, in place of the descriptor: -ECANCELED for a SIGTERM.
	 */
	int (*reply)(const struct JobRequest *request, int fd);
	/* May be NULL. The name of the error for an exit status. */
	const char *(*name_error)(int status);
} JobRequest;

int jobs_new(const Core *core, Jobs **out);
Jobs *jobs_free(Jobs *jobs);

/* A `reply` that passes the worker's output on as it is. */
int jobs_reply_fd(const JobRequest *request, int fd);

/* Returns as a method handler does. */
int jobs_submit(Jobs *jobs, const JobRequest *request, sd_bus_error *error);
