/* SPDX-License-Identifier: GPL-2.0 */
#include "system/shutdown.h"

#include <fcntl.h>
#include <systemd/sd-bus.h>

#include "base/clock.h"
#include "base/file.h"
#include "system/peer.h"
#include "system/systemd.h"

#define SOFT_REBOOT_PATH SYSTEMD_PATH "/unit/soft_2dreboot_2etarget"

typedef struct Answers {
	uint32_t soft_job; /* its ID, or 0 */
	int kind;
} Answers;

static int on_job(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	Answers *a = userdata;

	if (!sd_bus_message_is_method_error(reply, NULL))
		(void)sd_bus_message_read(reply, "v", "(uo)", &a->soft_job, NULL);
	return 0;
}

static int on_state(sd_bus_message *reply, void *userdata, sd_bus_error *error)
{
	int r = -sd_bus_message_get_errno(reply);
	const char *state = "";
	Answers *a = userdata;

	if (r == 0)
		r = sd_bus_message_read(reply, "v", "s", &state);

	a->kind = r < 0			    ? r :
		  !streq(state, "stopping") ? SHUTDOWN_NONE :
		  a->soft_job		    ? SHUTDOWN_SOFT :
					      SHUTDOWN_FULL;
	return 0;
}

/* Not sd_bus_call(), whose timeout leaves out the 90 s that logging in may take. */
static int ask(sd_bus *bus, const char *path, const char *interface, const char *property,
	       sd_bus_message_handler_t handler, Answers *a)
{
	return sd_bus_call_method_async(bus, NULL, SYSTEMD, path, "org.freedesktop.DBus.Properties",
					"Get", handler, a, "ss", interface, property);
}

int shutdown_is_under_way(uint64_t usec)
{
	uint64_t deadline = clock_now(CLOCK_MONOTONIC) / 1000 + usec;
	CLEANUP(sd_bus_close_unrefp) sd_bus *bus = NULL;
	Answers a = { .kind = -EINPROGRESS };
	int r = peer_connect(SYSTEMD_SOCKET, &bus);

	/* systemd answers in order. */
	if (r >= 0)
		r = ask(bus, SOFT_REBOOT_PATH, SYSTEMD_UNIT, "Job", on_job, &a);
	if (r >= 0)
		r = ask(bus, SYSTEMD_PATH, SYSTEMD_MANAGER, "SystemState", on_state, &a);

	while (r >= 0 && a.kind == -EINPROGRESS) {
		uint64_t now = clock_now(CLOCK_MONOTONIC) / 1000;

		r = sd_bus_process(bus, NULL);
		if (r == 0)
			r = now < deadline ? sd_bus_wait(bus, deadline - now) : -ETIMEDOUT;
	}

	return r < 0 ? r : a.kind;
}

bool shutdown_is_final(void)
{
	CLEANUP(buffer_clear) Buffer name = {};

	return file_read(AT_FDCWD, "/proc/1/comm", &name) == 0 &&
	       streq((const char *)name.data, "systemd-shutdow\n");
}
