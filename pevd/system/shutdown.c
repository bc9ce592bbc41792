/* SPDX-License-Identifier: GPL-2.0 */
#include "system/shutdown.h"

#include <fcntl.h>
#include <systemd/sd-bus.h>

#include "base/clock.h"
#include "base/file.h"
#include "system/peer.h"
#include "system/systemd.h"

static int on_state(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	int *answer = userdata, r = -sd_bus_message_get_errno(reply);
	const char *state = "";

	if (r == 0)
		r = sd_bus_message_read(reply, "v", "s", &state);

	*answer = r < 0 ? r : streq(state, "stopping");
	return 0;
}

int shutdown_is_under_way(uint64_t usec)
{
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) / 1000 + usec;
	CLEANUP(sd_bus_close_unrefp) sd_bus *bus = NULL;
	int answer = -EINPROGRESS, r = peer_connect(SYSTEMD_SOCKET, &bus);

	/* Not sd_bus_call(), whose timeout leaves out the 90 s that logging in may take. */
	if (r >= 0)
		r = sd_bus_call_method_async(bus, NULL, "org.freedesktop.systemd1",
					     "/org/freedesktop/systemd1",
					     "org.freedesktop.DBus.Properties", "Get", on_state,
					     &answer, "ss", "org.freedesktop.systemd1.Manager",
					     "SystemState");

	while (r >= 0 && answer == -EINPROGRESS) {
		uint64_t now = clock_now(CLOCK_MONOTONIC) / 1000;

		r = sd_bus_process(bus, NULL);
		if (r == 0)
			r = now < deadline ? sd_bus_wait(bus, deadline - now) : -ETIMEDOUT;
	}

	return r < 0 ? r : answer;
}

bool shutdown_is_final(void)
{
	CLEANUP(buffer_clear) Buffer name = {};

	return file_read(AT_FDCWD, "/proc/1/comm", &name) == 0 &&
	       streq((const char *)name.data, "systemd-shutdow\n");
}
