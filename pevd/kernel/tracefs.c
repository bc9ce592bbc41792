/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/tracefs.h"

#include <fcntl.h>
#include <linux/magic.h>
#include <sys/mount.h>
#include <sys/vfs.h>

#include "base/file.h"
#include "kernel/lockdown.h"

/* Under lockdown=confidentiality it can be mounted, but is empty. */
static int open_mounted(void)
{
	CLEANUP(closep) int fd = open("/sys/kernel/tracing", O_PATH | O_CLOEXEC);
	struct statfs fs;

	if (fd < 0 || fstatfs(fd, &fs) < 0 || fs.f_type != TRACEFS_MAGIC ||
	    faccessat(fd, "events", F_OK, 0) < 0)
		return -ENODEV;

	return TAKE_FD(fd);
}

/*
 * In the initramfs nobody has mounted it, so make a mount that is attached nowhere. But not of an
 * empty tracefs: the kernel keeps no mount of its own then, and Linux 6.12 oopses as the last goes.
 */
static int open_tracefs(void)
{
	CLEANUP(closep) int context = fsopen("tracefs", FSOPEN_CLOEXEC);
	int fd = -1;

	if (context >= 0 && lockdown_check() == 0 &&
	    fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0) >= 0)
		fd = fsmount(context, FSMOUNT_CLOEXEC, MOUNT_ATTR_RDONLY);

	return fd < 0 ? open_mounted() : fd;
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
