/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Anyone can write a file of that name, and a map outlives its process. So one counts only if the
 * process owns it and it has changed since the process began. It is opened anew each time, for a
 * descriptor that stayed open would keep its mount busy.
 */
#include "symbols/keep-jit.h"

#include <fcntl.h>
#include <limits.h>

#include "base/file.h"
#include "symbols/jit-copy.h"
#include "symbols/refusal.h"
#include "symbols/rooted.h"
#include "symbols/store-index.h"
#include "symbols/store-write.h"

/* A file's time is that of the last tick. */
#define TICK_NS (NSEC_PER_SEC / 100)
#define START_TIME_FIELD 22
#define PROBE_SIZE 4096

typedef struct Writer {
	uint32_t tid, own_pid;
	uint32_t euid, fsuid;
	uint64_t started; /* CLOCK_BOOTTIME, rounded down */
} Writer;

typedef struct Map {
	int fd;
	struct stat st;
	char path[32];
} Map;

typedef struct Copy {
	int fd;
	JitHeader header;
	uint64_t size; /* of what it has of the map */
} Copy;

static void map_close(Map *map)
{
	closep(&map->fd);
}

static void copy_close(Copy *copy)
{
	closep(&copy->fd);
}

static char *read_proc(uint32_t id, const char *name, Buffer *out)
{
	char path[32];

	snprintf(path, sizeof(path), "/proc/%" PRIu32 "/%s", id, name);
	return file_read(AT_FDCWD, path, out) == 0 ? (char *)out->data : NULL;
}

static bool read_start(uint32_t pid, uint64_t *out)
{
	CLEANUP(buffer_clear) Buffer text = {};
	const char *at = read_proc(pid, "stat", &text);

	/* The second field is the name, which may hold anything. */
	at = at ? strrchr(at, ')') : NULL;
	for (int field = 2; at && field < START_TIME_FIELD; field++)
		at = strchr(at + 1, ' ');

	*out = at ? strtoull(at, NULL, 10) * (NSEC_PER_SEC / sysconf(_SC_CLK_TCK)) : 0;
	return at;
}

/* A line has real, effective, saved and file system IDs; or the PIDs, from our namespace inwards. */
static uint32_t number_in_line(char *line, int position)
{
	uint32_t number = 0;

	for (line = strchr(line, '\t'); line && *line == '\t' && position-- > 0;)
		number = strtoul(line, &line, 10);

	return number;
}

/* Returns -ESRCH if the process has ended, and -ESTALE if another has its PID now. */
static int find_writer(JitProcess process, Writer *out)
{
	CLEANUP(buffer_clear) Buffer text = {};
	char *status, *uids, *pids;

	out->tid = rooted_find_thread(process.pid);
	status = out->tid != 0 ? read_proc(out->tid, "status", &text) : NULL;
	uids = status ? strstr(status, "\nUid:") : NULL;
	if (!uids || !read_start(process.pid, &out->started))
		return -ESRCH;
	if (out->started > process.boottime + TICK_NS)
		return -ESTALE;

	pids = strstr(status, "\nNStgid:");
	out->own_pid = pids ? number_in_line(pids, INT_MAX) : process.pid;
	out->euid = number_in_line(uids, 2);
	out->fsuid = number_in_line(uids, 4);
	return 0;
}

static bool map_open(uint32_t tid, uint32_t own_pid, Map *out)
{
	CLEANUP(closep) int handle = -1;

	snprintf(out->path, sizeof(out->path), "/tmp/perf-%" PRIu32 ".map", own_pid);
	handle = rooted_open_path(tid, out->path, O_NOFOLLOW);
	out->fd = handle < 0 ? handle : regular_file_reopen(handle);
	return out->fd >= 0 && fstat(out->fd, &out->st) == 0;
}

static bool copy_open(const Store *s, const char *identity, Copy *out)
{
	struct stat st;

	out->fd = store_find_name(s, identity) ? openat(s->fd, identity, O_RDWR | O_CLOEXEC) : -1;
	if (out->fd < 0 || fstat(out->fd, &st) < 0 ||
	    pread(out->fd, &out->header, sizeof(JitHeader), 0) != sizeof(JitHeader))
		return false;

	out->size = st.st_size - sizeof(JitHeader);
	return true;
}

static bool is_of(const Copy *copy, const Map *map)
{
	return copy->header.device == map->st.st_dev && copy->header.inode == map->st.st_ino &&
	       copy->header.uid == map->st.st_uid;
}

static bool agree_at(const Copy *copy, const Map *map, uint64_t offset)
{
	ssize_t n = (ssize_t)MIN(copy->size, PROBE_SIZE);
	char kept[PROBE_SIZE], now[PROBE_SIZE];

	return pread(copy->fd, kept, n, (off_t)(sizeof(JitHeader) + offset)) == n &&
	       pread(map->fd, now, n, (off_t)offset) == n && memcmp(kept, now, n) == 0;
}

/* Most writers only append. One that writes its map anew is told by the two ends of what is kept. */
static bool has_grown(const Copy *copy, const Map *map)
{
	return is_of(copy, map) && copy->size > 0 && (uint64_t)map->st.st_size > copy->size &&
	       agree_at(copy, map, 0) &&
	       agree_at(copy, map, copy->size - MIN(copy->size, PROBE_SIZE));
}

static bool is_too_large(const Map *map)
{
	return map->st.st_size > JIT_MAX_MAP_BYTES;
}

static bool is_current(const Copy *copy, const Map *map)
{
	if (!is_of(copy, map) || is_too_large(map))
		return is_of(copy, map) && copy->size == 0;

	return copy->size == (uint64_t)map->st.st_size &&
	       copy->header.changed_s == (uint64_t)map->st.st_ctim.tv_sec &&
	       copy->header.changed_ns == (uint64_t)map->st.st_ctim.tv_nsec;
}

static int write_header(int fd, JitHeader header, const Map *map)
{
	header.device = map->st.st_dev;
	header.inode = map->st.st_ino;
	header.changed_s = map->st.st_ctim.tv_sec;
	header.changed_ns = map->st.st_ctim.tv_nsec;
	header.uid = map->st.st_uid;
	return pwrite(fd, &header, sizeof(header), 0) == sizeof(header) ? 0 : -EIO;
}

/* A map past the limit gets a copy without lines, so that it is told of only once. */
static int write_anew(Store *s, const char *identity, uint32_t own_pid, const Map *map)
{
	uint64_t size = is_too_large(map) ? 0 : map->st.st_size;
	uint32_t owner = store_owner_of(map->st.st_uid);
	CLEANUP(closep) int fd = -1;
	int r;

	if (is_too_large(map))
		refusal_log(map->path, "it has more than 8 MiB");

	store_remove_name(s, identity);
	r = store_make_room(s, owner, size, true);
	if (r < 0)
		return r;

	fd = store_new_file(s);
	if (fd < 0)
		return fd;

	r = write_header(fd, (JitHeader){ .ident = JIT_COPY_MAGIC, .own_pid = own_pid }, map);
	r = r ?: store_copy_bytes(fd, sizeof(JitHeader), map->fd, 0, size);
	r = r ?: store_finish_file(s, fd, owner);
	return r ?: store_link(s, fd, identity);
}

static int append(Store *s, const char *identity, const Copy *copy, const Map *map)
{
	uint64_t more = map->st.st_size - copy->size;
	int r;

	if (is_too_large(map))
		return write_anew(s, identity, copy->header.own_pid, map);

	r = store_copy_bytes(copy->fd, sizeof(JitHeader) + copy->size, map->fd, copy->size, more);
	r = r ?: write_header(copy->fd, copy->header, map);
	r = r ?: store_note_growth(s, identity);

	/* The lines that it lacks may have replaced some that it has. */
	if (r < 0)
		store_remove_name(s, identity);
	return r;
}

static bool is_own(const Writer *writer, const Map *map)
{
	return (map->st.st_uid == writer->euid || map->st.st_uid == writer->fsuid) &&
	       file_changed_since(&map->st, writer->started - MIN(writer->started, TICK_NS));
}

void jit_keep(Store *s, const char *identity)
{
	CLEANUP(copy_close) Copy copy = { .fd = -1 };
	CLEANUP(map_close) Map map = { .fd = -1 };
	Writer writer;
	bool has_copy;

	if (find_writer(jit_process(identity), &writer) < 0 ||
	    !map_open(writer.tid, writer.own_pid, &map) || !is_own(&writer, &map))
		return;

	has_copy = copy_open(s, identity, &copy);
	if (has_copy && has_grown(&copy, &map))
		(void)append(s, identity, &copy, &map);
	else if (!has_copy || !is_current(&copy, &map))
		(void)write_anew(s, identity, writer.own_pid, &map);
}

/* Returns whether the map is below this thread's root. */
static bool take_rest(Store *s, const char *identity, const Copy *copy, uint32_t tid)
{
	CLEANUP(map_close) Map map = { .fd = -1 };

	if (!map_open(tid, copy->header.own_pid, &map) || !is_of(copy, &map))
		return false;

	if (has_grown(copy, &map))
		(void)append(s, identity, copy, &map);
	return true;
}

void jit_keep_rest(Store *s, Roots *roots, const char *identity)
{
	CLEANUP(copy_close) Copy copy = { .fd = -1 };
	Writer writer;

	if (!copy_open(s, identity, &copy) ||
	    find_writer(jit_process(identity), &writer) == -ESTALE ||
	    take_rest(s, identity, &copy, getpid()))
		return;

	roots_update(roots);
	for (uint32_t i = 0; i < roots->table.n; i++)
		if (take_rest(s, identity, &copy, ((const Root *)table_at(&roots->table, i))->tid))
			return;
}
