/* SPDX-License-Identifier: GPL-2.0 */

/*
 * Clients that ask too much of pevd, on the `system` bus or on its `private` socket.
 *
 *   bus-clients crowd BUS N METHOD   N connections call at once; prints "ok" or the error for each
 *   bus-clients late BUS N METHOD    one connection makes N calls, every other one of Snapshot,
 *                                    before it reads a reply; prints likewise
 *   bus-clients deaf BUS N METHOD    the same, but prints "sent" and never reads
 */

#include <systemd/sd-bus.h>

#include "check.h"
#include "system/bus-names.h"
#include "system/peer.h"

#define TIMEOUT_USEC (600 * USEC_PER_SEC)
#define PEVD PEVD_BUS_NAME, PEVD_BUS_PATH, PEVD_BUS_INTERFACE
/* An event without samples keeps the exports short. */
#define OPTIONS 1, "Event", "s", "mark_victim"

static long n_answered;

static sd_bus *connect_to(const char *name)
{
	sd_bus *bus = NULL;

	CHECK((streq(name, "private") ? peer_connect(PEVD_PRIVATE_SOCKET, &bus) :
					sd_bus_open_system(&bus)) >= 0);
	while (sd_bus_is_ready(bus) <= 0)
		CHECK(sd_bus_process(bus, NULL) > 0 || sd_bus_wait(bus, UINT64_MAX) >= 0);
	CHECK(sd_bus_set_method_call_timeout(bus, TIMEOUT_USEC) >= 0);
	return bus;
}

static int on_reply(sd_bus_message *reply, void *userdata, sd_bus_error *unused)
{
	const sd_bus_error *error = sd_bus_message_get_error(reply);

	puts(error ? error->name : "ok");
	n_answered++;
	return 0;
}

/* Returns whether the connection lives. */
static bool call(sd_bus *bus, const char *method)
{
	return sd_bus_call_method_async(bus, NULL, PEVD, method, on_reply, NULL,
					streq(method, "Snapshot") ? "" : "a{sv}", OPTIONS) >= 0 &&
	       sd_bus_flush(bus) >= 0;
}

static void read_until(sd_bus *bus, long n)
{
	while (n_answered < n)
		CHECK(sd_bus_process(bus, NULL) > 0 || sd_bus_wait(bus, UINT64_MAX) >= 0);
}

static void crowd(const char *name, long n, const char *method)
{
	CLEANUP(freep) sd_bus **buses = calloc(n, sizeof(void *));

	CHECK(buses);
	for (long i = 0; i < n; i++)
		buses[i] = connect_to(name);
	for (long i = 0; i < n; i++)
		CHECK(call(buses[i], method));
	for (long i = 0; i < n; i++)
		read_until(buses[i], i + 1);
}

/* Each call is followed by one on another connection, which must be answered. That sets the pace. */
static sd_bus *call_without_reading(const char *name, long n, const char *method)
{
	CLEANUP(sd_bus_close_unrefp) sd_bus *other = connect_to("private");
	const char *pacer = streq(method, "Snapshot") ? "Counts" : method;
	sd_bus *bus = connect_to(name);

	for (long i = 0; i < n && call(bus, i % 2 ? method : "Snapshot"); i++)
		CHECK(sd_bus_call_method(other, PEVD, i % 2 ? pacer : "Counts", NULL, NULL, "a{sv}",
					 OPTIONS) >= 0);
	return bus;
}

int main(int argc, char *argv[])
{
	long n = argc == 5 ? number(argv[3]) : 0;
	sd_bus *bus;

	if (n <= 0)
		errx(2, "Usage: bus-clients crowd|late|deaf system|private N METHOD");

	if (streq(argv[1], "crowd")) {
		crowd(argv[2], n, argv[4]);
		return EXIT_SUCCESS;
	}

	bus = call_without_reading(argv[2], n, argv[4]);
	if (streq(argv[1], "late")) {
		read_until(bus, n);
		return EXIT_SUCCESS;
	}

	CHECK(puts("sent") >= 0 && fflush(stdout) == 0);
	return pause();
}
