/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-event.h>

/* Call `handler` once, after `usec`. The source is made on first use, and moved on later ones. */
int timer_set(sd_event *loop, sd_event_source **timer, uint64_t usec,
	      sd_event_time_handler_t handler, void *userdata);
