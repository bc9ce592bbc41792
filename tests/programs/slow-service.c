/* SPDX-License-Identifier: GPL-2.0 */
/*
 * slow-service SECONDS: owns org.pevd.Slow, and answers its method Ask so much later. It waits in its
 * event loop meanwhile, and is asked other things, as a busy daemon is.
 */
#include <systemd/sd-bus.h>

#include "check.h"

static uint64_t delay_usec;

static int answer(sd_event_source *source, uint64_t usec, void *call)
{
	return sd_bus_reply_method_return(call, "");
}

static int on_call(sd_bus_message *call, void *loop, sd_bus_error *error)
{
	if (sd_bus_message_is_method_call(call, "org.pevd.Slow", "Ask") <= 0)
		return 0;

	CHECK(sd_event_add_time_relative(loop, NULL, CLOCK_MONOTONIC, delay_usec, 1, answer,
					 sd_bus_message_ref(call)) >= 0);
	return 1;
}

int main(int argc, char **argv)
{
	sd_event *loop;
	sd_bus *bus;

	CHECK(argc == 2);
	delay_usec = (uint64_t)(strtod(argv[1], NULL) * 1e6);
	CHECK(sd_event_default(&loop) >= 0);
	CHECK(sd_bus_open_system(&bus) >= 0);
	CHECK(sd_bus_add_object(bus, NULL, "/", on_call, loop) >= 0);
	CHECK(sd_bus_request_name(bus, "org.pevd.Slow", 0) >= 0);
	CHECK(sd_bus_attach_event(bus, loop, 0) >= 0);
	return sd_event_loop(loop) < 0;
}
