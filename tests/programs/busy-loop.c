/* SPDX-License-Identifier: GPL-2.0 */

/*
 * busy-loop SECONDS: prints how far pevd's sched_stat_runtime rose around a busy loop, and the CPU
 * time that the loop had by the kernel's own accounting. It is one process, because starting
 * busctl twice would be CPU time too.
 */

#include <inttypes.h>
#include <systemd/sd-bus.h>
#include <time.h>

#include "base/macro.h"
#include "system/bus-names.h"

static void check(int r)
{
	if (r >= 0)
		return;

	fprintf(stderr, "busy-loop: %s\n", strerror(-r));
	exit(EXIT_FAILURE);
}

static uint64_t read_runtime(sd_bus *bus)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	const uint64_t *counts;
	uint64_t total = 0;
	size_t size;

	check(sd_bus_call_method(bus, PEVD_BUS_NAME, PEVD_BUS_PATH, PEVD_BUS_INTERFACE, "Counts",
				 NULL, &reply, "a{sv}", 1, "Event", "s", "sched_stat_runtime"));
	check(sd_bus_message_enter_container(reply, 'a', "{sat}"));
	check(sd_bus_message_enter_container(reply, 'e', "sat"));
	check(sd_bus_message_skip(reply, "s"));
	check(sd_bus_message_read_array(reply, 't', (const void **)&counts, &size));

	for (size_t cpu = 0; cpu < size / sizeof(*counts); cpu++)
		total += counts[cpu];

	return total;
}

static uint64_t cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

int main(int argc, char *argv[])
{
	CLEANUP(sd_bus_unrefp) sd_bus *bus = NULL;
	uint64_t before, start, end;

	check(argc == 2 ? sd_bus_open_system(&bus) : -EINVAL);

	read_runtime(bus); /* The first call also sets up the connection. */
	before = read_runtime(bus);
	start = cpu_ns();
	while ((end = cpu_ns()) - start < strtoull(argv[1], NULL, 10) * NSEC_PER_SEC)
		for (volatile int i = 0; i < 1000000; i++)
			;

	printf("%" PRIu64 " %" PRIu64 "\n", read_runtime(bus) - before, end - start);
	return EXIT_SUCCESS;
}
