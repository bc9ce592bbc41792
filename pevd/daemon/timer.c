/* SPDX-License-Identifier: GPL-2.0 */
#include "daemon/timer.h"

#include "base/macro.h"

int timer_set(sd_event *loop, sd_event_source **timer, uint64_t usec,
	      sd_event_time_handler_t handler, void *userdata)
{
	int r;

	if (!*timer)
		return sd_event_add_time_relative(loop, timer, CLOCK_MONOTONIC, usec,
						  50 * USEC_PER_MSEC, handler, userdata);

	r = sd_event_source_set_time_relative(*timer, usec);
	return r < 0 ? r : sd_event_source_set_enabled(*timer, SD_EVENT_ONESHOT);
}
