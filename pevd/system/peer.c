/* SPDX-License-Identifier: GPL-2.0 */
#include "system/peer.h"

#include <limits.h>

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
