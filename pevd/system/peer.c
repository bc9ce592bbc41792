/* SPDX-License-Identifier: GPL-2.0 */
#include "system/peer.h"

#include <limits.h>

#include "base/clock.h"

int peer_connect(const char *path, sd_bus **out)
{
	CLEANUP(sd_bus_close_unrefp) sd_bus *bus = NULL;
	char address[PATH_MAX];
	int r = sd_bus_new(&bus);

	snprintf(address, sizeof(address), "unix:path=%s", path);
	if (r >= 0)
		r = sd_bus_set_address(bus, address);
	if (r >= 0)
		r = sd_bus_start(bus);
	if (r < 0)
		return r;

	*out = TAKE_PTR(bus);
	return 0;
}

int peer_await(sd_bus *bus, uint64_t patience_ns)
{
	uint64_t end = clock_now(CLOCK_MONOTONIC) + patience_ns;

	while (sd_bus_is_ready(bus) <= 0) {
		uint64_t now = clock_now(CLOCK_MONOTONIC);
		int r = sd_bus_process(bus, NULL);

		if (r == 0)
			r = now < end ? sd_bus_wait(bus, (end - now) / 1000 + 1) : -ETIMEDOUT;
		if (r < 0 && r != -EINTR)
			return r;
	}

	return 0;
}

int peer_connect_system_bus(sd_bus **out)
{
	CLEANUP(sd_bus_close_unrefp) sd_bus *bus = NULL;
	int r = sd_bus_open_system(&bus);

	/* Root has other ways. */
	if (r >= 0)
		r = peer_await(bus, (geteuid() == 0 ? 2 : 5) * NSEC_PER_SEC);
	if (r < 0)
		return r;

	*out = TAKE_PTR(bus);
	return 0;
}
