/* SPDX-License-Identifier: GPL-2.0 */
#include "system/systemd.h"

#include "system/peer.h"

int systemd_connect(sd_bus **out)
{
	return geteuid() == 0 ? peer_connect(SYSTEMD_SOCKET, out) : peer_connect_system_bus(out);
}

static int ask_mark(sd_bus *bus, const char *name, uint64_t *out)
{
	char property[64];
	uint64_t usec;
	int r;

	snprintf(property, sizeof(property), "%sTimestampMonotonic", name);
	r = sd_bus_get_property_trivial(bus, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER, property, NULL,
					't', &usec);
	if (r < 0)
		return r;

	*out = usec * 1000;
	return 0;
}

int systemd_boot_marks(sd_bus *bus, BootMarks *out)
{
	int r = ask_mark(bus, "InitRD", &out->initrd);

	if (r == 0)
		r = ask_mark(bus, "Userspace", &out->userspace);

	return r ?: ask_mark(bus, "Finish", &out->finish);
}

int systemd_power_on(sd_bus *bus, uint64_t *firmware, uint64_t *loader)
{
	return ask_mark(bus, "Firmware", firmware) ?: ask_mark(bus, "Loader", loader);
}

int systemd_version(sd_bus *bus)
{
	CLEANUP(freep) char *text = NULL;
	int r = sd_bus_get_property_string(bus, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER, "Version",
					   NULL, &text);

	return r < 0 ? r : (int)strtoul(text + (text[0] == 'v'), NULL, 10);
}

int systemd_soft_reboots(sd_bus *bus)
{
	CLEANUP(sd_bus_error_free) sd_bus_error error = SD_BUS_ERROR_NULL;
	uint32_t n = 0;
	int r = sd_bus_get_property_trivial(bus, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
					    "SoftRebootsCount", &error, 'u', &n);

	return r < 0 && !sd_bus_error_has_name(&error, SD_BUS_ERROR_UNKNOWN_PROPERTY) ?
		       r :
		       (int)MIN(n, (uint32_t)INT32_MAX);
}

int systemd_soft_reboot_marks(sd_bus *bus, uint64_t *ordered, uint64_t *start)
{
	/* The first is the name that it has in later versions, such as 262. */
	if (ask_mark(bus, "PreviousShutdownStart", ordered) < 0 &&
	    ask_mark(bus, "ShutdownStart", ordered) < 0)
		*ordered = 0;

	return ask_mark(bus, "Userspace", start);
}
