/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The kernel resolves an absolute link below /proc/PID/root from our own root. RESOLVE_IN_ROOT would
 * mend that, but the sandbox has to refuse openat2(), whose mode a filter cannot see. So a path is
 * walked one name at a time, and the kernel is never given a link or ".." to follow.
 */
#include "symbols/rooted.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>

/* Names opened in one walk, with those in links, and those that ".." makes it open again. */
#define MAX_STEPS 512

typedef struct Walk {
	int root_fd, fd; /* the second is -1 at the root */
	char done[PATH_MAX]; /* the path of `fd`, which has no link */
	char rest[PATH_MAX];
} Walk;

static bool has_root(uint32_t tid)
{
	char path[32], first;

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/root", tid);
	return readlink(path, &first, 1) > 0;
}

uint32_t rooted_find_thread(uint32_t pid)
{
	uint32_t tid = 0;
	char path[32];
	DIR *tasks;

	/* Most have ended, and this is the cheapest way to learn it. */
	if (pid == 0 || pid > INT_MAX || (kill((pid_t)pid, 0) < 0 && errno == ESRCH))
		return 0;
	if (has_root(pid))
		return pid;

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/task", pid);
	tasks = opendir(path);
	if (!tasks)
		return 0;

	for (const struct dirent *entry; tid == 0 && (entry = readdir(tasks));) {
		tid = strtoul(entry->d_name, NULL, 10);
		tid = tid != 0 && has_root(tid) ? tid : 0;
	}

	closedir(tasks);
	return tid;
}

static void walk_clear(Walk *w)
{
	closep(&w->fd);
	w->fd = -1;
	w->done[0] = '\0';
}

static int put_first(Walk *w, const char *path)
{
	size_t n = strlen(path), rest = strlen(w->rest) + 1;

	if (n + rest > sizeof(w->rest))
		return -ENAMETOOLONG;

	memmove(w->rest + n, w->rest, rest);
	memcpy(w->rest, path, n);
	return 0;
}

/* From the root again, since the folder may have been moved out of it meanwhile. */
static int go_up(Walk *w)
{
	char *slash = strrchr(w->done, '/');
	int r;

	if (slash)
		*slash = '\0';

	r = put_first(w, w->done);
	walk_clear(w);
	return r;
}

static int go_down(Walk *w, const char *name, int flags)
{
	CLEANUP(closep)
	int fd = openat(w->fd < 0 ? w->root_fd : w->fd, name, O_PATH | O_NOFOLLOW | O_CLOEXEC);
	size_t length = strlen(w->done);
	char link[PATH_MAX];
	ssize_t n;

	if (fd < 0)
		return negative_errno();

	n = flags & O_NOFOLLOW && !w->rest[0] ? 0 : readlinkat(fd, "", link, sizeof(link) - 1);
	if (n > 0) {
		link[n] = '\0';
		if (link[0] == '/')
			walk_clear(w);
		return put_first(w, link);
	}

	if (length + strlen(name) + 2 > sizeof(w->done))
		return -ENAMETOOLONG;

	snprintf(w->done + length, sizeof(w->done) - length, "/%s", name);
	closep(&w->fd);
	w->fd = TAKE_FD(fd);
	return 0;
}

/* Moves the next name out of `rest`, which then is empty or begins with a slash. */
static int take_name(Walk *w, char out[NAME_MAX + 1])
{
	const char *name = w->rest + strspn(w->rest, "/");
	size_t n = strcspn(name, "/");

	if (n > NAME_MAX)
		return -ENAMETOOLONG;

	memcpy(out, name, n);
	out[n] = '\0';
	memmove(w->rest, name + n, strlen(name + n) + 1);
	return 0;
}

int rooted_walk(int root_fd, const char *path, int flags)
{
	CLEANUP(walk_clear) Walk w;
	char name[NAME_MAX + 1];
	int r;

	w.root_fd = root_fd;
	w.fd = -1;
	w.done[0] = w.rest[0] = '\0';
	r = put_first(&w, path);

	for (int steps = 0; r == 0 && w.rest[0]; steps++) {
		r = steps < MAX_STEPS ? take_name(&w, name) : -ELOOP;
		if (r == 0 && name[0] && !streq(name, "."))
			r = streq(name, "..") ? go_up(&w) : go_down(&w, name, flags);
	}
	if (r < 0)
		return r;

	return w.fd < 0 ? -EISDIR : TAKE_FD(w.fd);
}

int rooted_open_path(uint32_t tid, const char *path, int flags)
{
	CLEANUP(closep) int root_fd = -1;
	char root[32];

	snprintf(root, sizeof(root), "/proc/%" PRIu32 "/root", tid);
	root_fd = open(root, O_PATH | O_DIRECTORY | O_CLOEXEC);
	return root_fd < 0 ? negative_errno() : rooted_walk(root_fd, path, flags);
}

int rooted_open_elf(uint32_t tid, const char *path, ElfFile *out)
{
	CLEANUP(closep) int handle = rooted_open_path(tid, path, 0);

	return handle < 0 ? handle : elf_file_adopt(out, regular_file_reopen(handle));
}

bool rooted_glance(uint32_t tid, const char *path, struct stat *out)
{
	char rooted[PATH_MAX];

	return snprintf(rooted, sizeof(rooted), "/proc/%" PRIu32 "/root%s", tid, path) < PATH_MAX &&
	       fstatat(AT_FDCWD, rooted, out, AT_SYMLINK_NOFOLLOW | AT_NO_AUTOMOUNT) == 0;
}
