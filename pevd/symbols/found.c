/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/found.h"

#include <fcntl.h>
#include <sys/file.h>

#include "model/finding.h"
#include "symbols/identity.h"
#include "symbols/sysroot.h"

#define WAIT_STEP_USEC 10000

int found_open_folder(void)
{
	char path[PATH_MAX];
	int fd = open(sysroot_path(path, PEVD_RUNTIME_DIR "/" FINDING_FOLDER),
		      O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? negative_errno() : fd;
}

int found_write(int dir_fd, const char *build_id, const char *identity, const char *path)
{
	char text[PATH_MAX];

	if (snprintf(text, sizeof(text), "%s %s", identity, path) >= (int)sizeof(text))
		return -ENAMETOOLONG;

	return symlinkat(text, dir_fd, build_id) < 0 ? negative_errno() : 0;
}

int found_read(int dir_fd, const char *build_id, Found *out)
{
	char text[PATH_MAX], *path = text;
	ssize_t n;

	if (!identity_is_valid(build_id))
		return -EINVAL;

	n = readlinkat(dir_fd, build_id, text, sizeof(text) - 1);
	if (n < 0)
		return negative_errno();

	text[n] = '\0';
	strsep(&path, " ");
	if (!path || !identity_is_valid(text))
		return -EBADMSG;

	snprintf(out->identity, sizeof(out->identity), "%.*s", BUILD_ID_SIZE - 1, text);
	snprintf(out->path, sizeof(out->path), "%s", path);
	return 0;
}

int found_look_up(const char *build_id, Found *out)
{
	/* For all look-ups together, since a search that hangs may never give up its lock. */
	static uint64_t patience = FINDING_SECONDS * USEC_PER_SEC / WAIT_STEP_USEC;
	CLEANUP(closep) int fd = found_open_folder();

	if (fd < 0)
		return fd;

	for (; patience > 0 && found_read(fd, build_id, out) == -ENOENT; patience--) {
		if (flock(fd, LOCK_EX | LOCK_NB) == 0)
			break;
		usleep(WAIT_STEP_USEC);
	}

	return found_read(fd, build_id, out);
}
