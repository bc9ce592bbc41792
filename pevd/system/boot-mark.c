/* SPDX-License-Identifier: GPL-2.0 */
#include "system/boot-mark.h"

#include <fcntl.h>

#include "system/shutdown.h"

/* The daemon's own view of the disk is read-only. */
#define SYSTEM_ROOT "/proc/1/root"
#define ASK_USEC USEC_PER_SEC

const char *const mark_suffixes[] = {
	[MARK_RUNNING] = ".running",
	[MARK_LEFT] = ".left",
	[MARK_SHUTDOWN] = ".shutdown",
};

int mark_locate(const char *root, char out[PATH_MAX])
{
	char *end = stpcpy(out, root);
	ssize_t n = readlink(MARK_LINK, end, out + PATH_MAX - 1 - end);

	if (n < 0)
		return negative_errno();

	end[n] = '\0';
	return 0;
}

int mark_set(const char *mark, MarkState state)
{
	char from[PATH_MAX + NAME_MAX], to[PATH_MAX + NAME_MAX];

	snprintf(to, sizeof(to), "%s%s", mark, mark_suffixes[state]);
	for (MarkState old = 0; old < MARK_SHUTDOWN; old++) {
		snprintf(from, sizeof(from), "%s%s", mark, mark_suffixes[old]);
		if (rename(from, to) == 0)
			return 0;
	}

	return negative_errno();
}

int mark_sync(const char *mark)
{
	CLEANUP(freep) char *folder = strndup(mark, basename(mark) - mark);
	CLEANUP(closep) int fd = folder ? open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC) : -1;

	return fd < 0 || fsync(fd) < 0 ? negative_errno() : 0;
}

/*
 * After `systemctl reboot -f` no unit is stopped or started, and the daemon's SIGTERM is the only sign.
 * In any shutdown the disk is about to be synced, and the daemon must not hold it.
 */
void mark_leave(void)
{
	CLEANUP(closep) int fd = open(MARK_LOCK, O_RDWR | O_CLOEXEC);
	char mark[PATH_MAX];

	if ((fd >= 0 && lockf(fd, F_TEST, 0) < 0) || mark_locate(SYSTEM_ROOT, mark) < 0 ||
	    mark_set(mark, shutdown_is_final() ? MARK_SHUTDOWN : MARK_LEFT) < 0 ||
	    shutdown_is_under_way(ASK_USEC) != 0)
		return;

	(void)unlink(MARK_LINK);
	(void)mark_sync(mark);
}
