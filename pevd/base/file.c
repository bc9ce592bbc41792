/* SPDX-License-Identifier: GPL-2.0 */
#include "base/file.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <linux/magic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/vfs.h>
#include <time.h>

#include "base/log.h"

#define READ_SIZE 16384
#define SECONDS_PER_DAY 86400

static int read_at_most(int fd, size_t limit, Buffer *out)
{
	for (size_t start = out->size; out->size - start <= limit;) {
		uint8_t *room = buffer_extend(out, READ_SIZE);
		ssize_t n;

		if (!room)
			return -ENOMEM;

		n = read(fd, room, READ_SIZE);
		out->size -= READ_SIZE - (size_t)MAX(n, 0);
		if (n < 0 && errno != EINTR)
			return negative_errno();
		if (n == 0) {
			room[0] = '\0';
			return 0;
		}
	}

	return -EFBIG;
}

int file_read_fd(int fd, Buffer *out)
{
	return read_at_most(fd, SIZE_MAX, out);
}

int file_read_at_most(int dir_fd, const char *path, size_t limit, Buffer *out)
{
	CLEANUP(closep) int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY | O_NONBLOCK);
	struct stat st;

	if (fd < 0 || fstat(fd, &st) < 0)
		return negative_errno();

	return (uint64_t)st.st_size > limit ? -EFBIG : read_at_most(fd, limit, out);
}

int file_read(int dir_fd, const char *path, Buffer *out)
{
	CLEANUP(closep) int fd = openat(dir_fd, path, O_RDONLY | O_CLOEXEC | O_NOCTTY);

	return fd < 0 ? negative_errno() : file_read_fd(fd, out);
}

int file_write_fd(int fd, const void *data, size_t size)
{
	const uint8_t *p = data;

	while (size > 0) {
		ssize_t n = write(fd, p, size);

		if (n < 0 && errno == EINTR)
			continue;
		if (n < 0)
			return negative_errno();
		p += n;
		size -= (size_t)n;
	}

	return 0;
}

int file_write(int dir_fd, const char *path, int flags, const char *text)
{
	CLEANUP(closep) int fd = openat(dir_fd, path, O_WRONLY | O_CLOEXEC | flags, 0600);

	return fd < 0 ? negative_errno() : file_write_fd(fd, text, strlen(text));
}

static int open_folder(const char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? negative_errno() : fd;
}

/* Some file systems cannot sync a folder, and there nothing more can be done. */
static int sync_folder(int fd)
{
	return fsync(fd) < 0 && errno != EINVAL ? negative_errno() : 0;
}

static int open_temporary(int dir_fd, const char *name, char out[NAME_MAX + 1])
{
	for (unsigned int n = getpid();; n++) {
		int fd;

		snprintf(out, NAME_MAX + 1, FILE_TEMPORARY_PREFIX "%.200s.%u", name, n);
		fd = openat(dir_fd, out, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
		if (fd >= 0 || errno != EEXIST)
			return fd < 0 ? negative_errno() : fd;
	}
}

/* Past the limit a write would end the process, which then could not clean up. */
static bool exceeds_size_limit(size_t size)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) == 0 && size > limit.rlim_cur;
}

/* Bytes in memory, or else whatever `make` gives. */
typedef struct Content {
	const void *data;
	size_t size;
	FileMaker make;
	void *userdata;
} Content;

/* The limit is only on a regular file. */
static int write_piece(void *userdata, const void *data, size_t size)
{
	int fd = *(int *)userdata;
	struct stat st;

	if (fstat(fd, &st) == 0 && S_ISREG(st.st_mode) &&
	    exceeds_size_limit(lseek(fd, 0, SEEK_CUR) + size))
		return -EFBIG;

	return file_write_fd(fd, data, size);
}

static int write_content(int fd, const Content *content)
{
	Sink sink = { write_piece, &fd };
	CLEANUP(buffer_clear) Buffer out = { .sink = &sink };

	if (!content->make)
		return file_write_fd(fd, content->data, content->size);

	return content->make(&out, content->userdata) ?: buffer_flush(&out);
}

/* What was open to one group is not opened to another. */
static void copy_access(int fd, const struct stat *old)
{
	bool same_group = fchown(fd, old->st_uid, old->st_gid) == 0 ||
			  fchown(fd, -1, old->st_gid) == 0;

	(void)fchmod(fd, old->st_mode & (same_group ? 0777 : 0707));
}

static int replace_at(int dir_fd, const char *name, const Content *content, const struct stat *like)
{
	char temporary[NAME_MAX + 1];
	CLEANUP(closep)
	int fd = exceeds_size_limit(content->size) ? -EFBIG :
						     open_temporary(dir_fd, name, temporary);
	int r;

	if (fd < 0)
		return fd;

	r = write_content(fd, content);
	if (like)
		copy_access(fd, like);
	if (r == 0 && (fsync(fd) < 0 || renameat(dir_fd, temporary, dir_fd, name) < 0))
		r = negative_errno();
	if (r < 0) {
		(void)unlinkat(dir_fd, temporary, 0);
		return r;
	}

	return sync_folder(dir_fd);
}

int file_replace_at(int dir_fd, const char *name, const void *data, size_t size)
{
	return replace_at(dir_fd, name, &(Content){ .data = data, .size = size }, NULL);
}

static int write_in_place(const char *path, int flags, const Content *content)
{
	CLEANUP(closep) int fd = open(path, O_WRONLY | O_CLOEXEC | O_NOCTTY | flags, 0600);
	struct stat st;
	int r;

	if (fd < 0 || fstat(fd, &st) < 0)
		return negative_errno();
	if (!S_ISREG(st.st_mode))
		return write_content(fd, content);
	if (exceeds_size_limit(content->size))
		return -EFBIG;

	if (content->size > 0 && fallocate(fd, FALLOC_FL_KEEP_SIZE, 0, (off_t)content->size) < 0 &&
	    errno != EOPNOTSUPP)
		return negative_errno();

	r = write_content(fd, content);
	return r == 0 && ftruncate(fd, lseek(fd, 0, SEEK_CUR)) < 0 ? negative_errno() : r;
}

/* Opening it anew would lose its offset and the ">>" that it was opened with, and fail for a socket. */
static int write_to_descriptor(const char *path, const char *name, const struct stat *st,
			       const Content *content)
{
	int fd = (int)strtol(name, NULL, 10);
	struct stat ours;

	if (fstat(fd, &ours) == 0 && ours.st_dev == st->st_dev && ours.st_ino == st->st_ino &&
	    (fcntl(fd, F_GETFL) & O_ACCMODE) != O_RDONLY)
		return write_content(fd, content);

	return write_in_place(path, 0, content);
}

/* Anyone can put a file of their own in our way in a folder such as /tmp. */
static bool may_be_planted(int dir_fd, const struct stat *st)
{
	struct stat folder;

	return st->st_uid != geteuid() && (fstat(dir_fd, &folder) < 0 || folder.st_mode & S_ISVTX);
}

static int overwrite_at(int dir_fd, const char *path, const char *name, const struct stat *old,
			const Content *content)
{
	int r = dir_fd;

	if (old && faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) < 0)
		return negative_errno();
	if (old && dir_fd >= 0 && may_be_planted(dir_fd, old))
		return replace_at(dir_fd, name, content, NULL);

	if (dir_fd >= 0)
		r = replace_at(dir_fd, name, content, old);
	if (r == -EACCES || r == -EPERM || r == -EROFS || r == -EBUSY)
		return write_in_place(path, O_CREAT, content);

	return r;
}

static int replace(const char *path, const Content *content, bool overwrite)
{
	const char *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	CLEANUP(buffer_clear) Buffer other = {};
	CLEANUP(closep) int dir_fd = -1;
	char link[PATH_MAX] = "";
	struct statfs fs;
	struct stat st;
	/* This also refuses a loop of links, and one that protected_symlinks forbids. */
	bool exists = stat(path, &st) == 0;

	if (!exists && errno != ENOENT)
		return negative_errno();

	buffer_printf(&other, "%.*s.", (int)(name - path), path);
	if (other.error)
		return other.error;
	if (exists && statfs((const char *)other.data, &fs) == 0 && fs.f_type == PROC_SUPER_MAGIC)
		return write_to_descriptor(path, name, &st, content);

	if (readlink(path, link, sizeof(link) - 1) > 0) {
		other.size = link[0] == '/' ? 0 : name - path;
		buffer_printf(&other, "%s", link);
		return other.error ?: replace((const char *)other.data, content, overwrite);
	}
	if (exists && !S_ISREG(st.st_mode))
		return write_in_place(path, 0, content);

	dir_fd = open_folder((const char *)other.data);
	if (overwrite)
		return overwrite_at(dir_fd, path, name, exists ? &st : NULL, content);

	return dir_fd < 0 ? dir_fd : replace_at(dir_fd, name, content, NULL);
}

int file_replace(const char *path, const void *data, size_t size)
{
	return replace(path, &(Content){ .data = data, .size = size }, false);
}

int file_overwrite(const char *path, const void *data, size_t size)
{
	return replace(path, &(Content){ .data = data, .size = size }, true);
}

int file_make_folder(const char *path, mode_t mode)
{
	CLEANUP(closep) int parent_fd = -1;
	CLEANUP(freep) char *copy = NULL;
	const char *parent;
	int fd = open_folder(path);

	if (fd != -ENOENT)
		return fd;

	copy = strdup(path);
	if (!copy)
		return -ENOMEM;

	parent = dirname(copy);
	parent_fd = streq(parent, path) ? -ENOENT : file_make_folder(parent, 0755);
	if (parent_fd < 0)
		return parent_fd;
	if (mkdir(path, mode) < 0 && errno != EEXIST)
		return negative_errno();

	return sync_folder(parent_fd) ?: open_folder(path);
}

int memfd_new(const char *name)
{
	int fd = memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING);

	return fd < 0 ? negative_errno() : fd;
}

int memfd_seal(int fd)
{
	if (fcntl(fd, F_ADD_SEALS, F_SEAL_WRITE | F_SEAL_GROW | F_SEAL_SHRINK | F_SEAL_SEAL) < 0 ||
	    lseek(fd, 0, SEEK_SET) < 0)
		return negative_errno();

	return 0;
}

bool file_changed_since(const struct stat *st, uint64_t boottime)
{
	struct timespec real, boot;
	int64_t seconds, ns;

	/* In this order, the time between the two calls counts against the file. */
	clock_gettime(CLOCK_REALTIME, &real);
	clock_gettime(CLOCK_BOOTTIME, &boot);

	/* The clock has not been set yet, as on a board without an RTC. */
	if (st->st_ctim.tv_sec > real.tv_sec + SECONDS_PER_DAY)
		return false;

	seconds = (int64_t)st->st_ctim.tv_sec - real.tv_sec + boot.tv_sec;
	if (__builtin_mul_overflow(seconds, NSEC_PER_SEC, &ns) ||
	    __builtin_add_overflow(ns, st->st_ctim.tv_nsec - real.tv_nsec + boot.tv_nsec, &ns))
		return seconds > 0;

	return ns > 0 && (uint64_t)ns > boottime;
}

static int write_output(const char *path, const Content *content, bool overwrite)
{
	bool is_stdout = streq(path, "-");
	int r = is_stdout ? write_content(STDOUT_FILENO, content) :
			    replace(path, content, overwrite);

	if (r == 0 || (r == -EPIPE && is_stdout))
		return 0;

	return log_error_errno(r, "Cannot write %s", is_stdout ? "the output" : path);
}

int file_write_output(const char *path, const Buffer *content)
{
	return write_output(path, &(Content){ .data = content->data, .size = content->size },
			    false);
}

int file_stream_output(const char *path, FileMaker make, void *userdata)
{
	return write_output(path, &(Content){ .make = make, .userdata = userdata }, false);
}

int file_stream_over(const char *path, FileMaker make, void *userdata)
{
	return write_output(path, &(Content){ .make = make, .userdata = userdata }, true);
}
