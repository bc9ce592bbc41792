/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-event.h>

/*
 * Run argv[0] with these as stdin, stdout and stderr; -1 leaves one as it is. `handler` is called
 * when it has ended, and it is killed if the source is released before that. SIGCHLD must be
 * blocked.
 */
int child_spawn(sd_event *loop, char *const argv[], const int fds[3],
		sd_event_child_handler_t handler, void *userdata, sd_event_source **out);

/* Kills it without waiting, as releasing the source would. The loop reaps it. Returns NULL. */
sd_event_source *child_abandon(sd_event_source *source);
