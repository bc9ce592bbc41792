/* SPDX-License-Identifier: GPL-2.0 */
#include "system/late-mounts.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "base/unit-name.h"
#include "system/systemd.h"

bool is_mount_point(const char *path)
{
	struct statx st;

	return statx(AT_FDCWD, path, AT_NO_AUTOMOUNT, 0, &st) == 0 &&
	       st.stx_attributes & STATX_ATTR_MOUNT_ROOT;
}

static bool is_awaited(sd_bus *systemd, const char *path)
{
	CLEANUP(sd_bus_message_unrefp) sd_bus_message *reply = NULL;
	CLEANUP(freep) char *unit = unit_name_complete(path);
	const char *load_state, *active_state;

	return unit &&
	       sd_bus_call_method(systemd, SYSTEMD, SYSTEMD_PATH, SYSTEMD_MANAGER,
				  "ListUnitsByNames", NULL, &reply, "as", 1, unit) >= 0 &&
	       sd_bus_message_enter_container(reply, SD_BUS_TYPE_ARRAY, NULL) > 0 &&
	       sd_bus_message_enter_container(reply, SD_BUS_TYPE_STRUCT, NULL) > 0 &&
	       sd_bus_message_read(reply, "ssss", NULL, NULL, &load_state, &active_state) > 0 &&
	       streq(load_state, "loaded") && !streq(active_state, "active");
}

bool late_mount_find(sd_bus *systemd, const char *folder, char out[PATH_MAX])
{
	for (const char *end = folder; *end;) {
		end = strchrnul(end + 1, '/');
		snprintf(out, PATH_MAX, "%.*s", (int)(end - folder), folder);
		if (!is_mount_point(out) && is_awaited(systemd, out))
			return true;
	}

	return false;
}

bool late_mount_is_writable(const char *folder, int n_missing)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s", folder);
	while (access(path, W_OK) < 0) {
		if (errno != ENOENT || n_missing-- == 0 || !strchr(path, '/'))
			return false;
		*strrchr(path, '/') = '\0';
	}

	return true;
}

int late_mount_watch(void)
{
	return open("/proc/self/mountinfo", O_RDONLY | O_CLOEXEC);
}
