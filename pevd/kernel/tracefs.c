/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/tracefs.h"

#include <fcntl.h>
#include <sys/mount.h>

#include "base/file.h"

/* Early in the boot nobody has mounted it, so make a mount that is attached nowhere. */
static int open_tracefs(void)
{
	CLEANUP(closep) int context = fsopen("tracefs", FSOPEN_CLOEXEC);
	int fd = -1;

	if (context >= 0 && fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) >= 0)
		fd = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);
	if (fd < 0)
		fd = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);

	return fd < 0 ? negative_errno() : fd;
}

int tracefs_read(const char *tracepoint, const char *file, Buffer *out)
{
	/* Kept, since unmounting waits for the kernel's readers. */
	static int tracefs = -1;
	CLEANUP(buffer_clear) Buffer path = {};
	const char *colon = strchr(tracepoint, ':');

	if (!colon)
		return -EINVAL;
	if (tracefs < 0)
		tracefs = open_tracefs();
	if (tracefs < 0)
		return tracefs;

	buffer_printf(&path, "events/%.*s/%.*s/%s", (int)(colon - tracepoint), tracepoint,
		      (int)strcspn(colon + 1, ","), colon + 1, file);
	return path.error ?: file_read(tracefs, (const char *)path.data, out);
}
