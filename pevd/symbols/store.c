/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/store.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "base/clock.h"
#include "symbols/identity.h"
#include "symbols/store-index.h"
#include "symbols/store-ranges.h"
#include "symbols/sysroot.h"

static int read_folder(Store *s, const char *path)
{
	DIR *dir = opendir(path);
	int r = 0;

	if (!dir)
		return negative_errno();

	for (const struct dirent *entry; r == 0 && (entry = readdir(dir));)
		r = store_index_name(s, entry->d_name);

	closedir(dir);
	return r;
}

int store_open(Store *s)
{
	char path[PATH_MAX];

	if (mkdir(sysroot_path(path, STORE_DIR), 0700) < 0 && errno != EEXIST)
		return negative_errno();

	s->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (s->fd < 0 || flock(s->fd, LOCK_EX) < 0)
		return negative_errno();

	s->copies = TABLE_OF(StoreCopy);
	s->names = TABLE_OF(StoreName);
	return read_folder(s, path);
}

void store_close(Store *s)
{
	closep(&s->fd);
	table_clear(&s->copies);
	table_clear(&s->names);
	*s = STORE_NONE;
}

bool store_need(Store *s, const char *identity, uint32_t pid)
{
	StoreName *name = store_find_name(s, identity);

	if (!name)
		return false;

	name->is_needed = true;
	store_find_copy(s, identity)->pid = pid;
	return true;
}

/* Anyone can have a copy kept under the build ID of root's file, and lose it with their others. */
bool store_would_take(const Store *s, const char *identity)
{
	const StoreCopy *copy = store_find_copy(s, identity);

	return !copy || (copy->owner != 0 && !startswith(identity, "inode-"));
}

static int copy_range(int to, int from, Range range)
{
	off_t offset = range.offset;

	if (lseek(to, offset, SEEK_SET) < 0)
		return negative_errno();

	while (range.size > 0) {
		ssize_t n = sendfile(to, from, &offset, range.size);

		if (n <= 0)
			return n < 0 ? negative_errno() : -ENOEXEC;
		range.size -= n;
	}

	return 0;
}

static int write_copy(const Store *s, int to, int from, const Buffer *ranges, uint32_t owner)
{
	/* Later than any other, even after a step of the clock. */
	uint64_t ns = MAX(clock_now(CLOCK_REALTIME), s->newest + 1);
	struct timespec time = { (time_t)(ns / NSEC_PER_SEC), (long)(ns % NSEC_PER_SEC) };
	struct stat st;
	int r = 0;

	if (fstat(from, &st) < 0 || ftruncate(to, st.st_size) < 0)
		return negative_errno();

	for (size_t i = 0; i < ranges->size / sizeof(Range) && r == 0; i++)
		r = copy_range(to, from, ((const Range *)ranges->data)[i]);
	if (r < 0)
		return r;

	if (pwrite(to, &owner, sizeof(owner), STORE_OWNER_OFFSET) < 0 ||
	    futimens(to, (struct timespec[]){ time, time }) < 0)
		return negative_errno();

	return 0;
}

/* No other file loses its names for the sake of unwind tables. */
static int choose_ranges(const Store *s, Elf *elf, Buffer *ranges)
{
	int r = ranges_find(elf, true, ranges);

	if (r < 0 || s->used + ranges_most_room(ranges) <= STORE_MAX_BYTES)
		return r;

	ranges->size = 0;
	return ranges_find(elf, false, ranges);
}

static int add_copy(Store *s, const char *name, const char *identity, const ElfFile *f,
		    uint32_t owner)
{
	CLEANUP(buffer_clear) Buffer ranges = {};
	CLEANUP(closep) int fd = -1;
	const StoreCopy *old;
	char link[32];
	struct stat st;
	int r;

	r = choose_ranges(s, f->elf, &ranges) ?:
						store_make_room(s, owner, ranges_size(&ranges), true);
	if (r < 0)
		return r;

	/* It has no name until it is whole, so being killed leaves nothing behind. */
	fd = openat(s->fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0)
		return negative_errno();

	r = write_copy(s, fd, f->fd, &ranges, owner);
	if (r < 0)
		return r;

	if (fstat(fd, &st) < 0)
		return negative_errno();
	/* A copy has no inode to show that the original was written to meanwhile. */
	if (!identity_matches(identity, f))
		return -ESTALE;

	old = store_find_copy(s, name);
	if (old)
		store_remove_copy(s, old->key);

	r = store_make_room(s, owner, (uint64_t)st.st_blocks * S_BLKSIZE, false);
	if (r < 0)
		return r;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (linkat(AT_FDCWD, link, s->fd, name, AT_SYMLINK_FOLLOW) < 0)
		return negative_errno();

	return store_index_name(s, name);
}

int store_add(Store *s, const char *identity, const ElfFile *f)
{
	const StoreCopy *copy;
	char name[NAME_MAX];
	struct stat st;
	int r;

	if (fstat(f->fd, &st) < 0)
		return negative_errno();
	if (!store_would_take(s, identity) || (store_find_name(s, identity) && st.st_uid != 0))
		return 0;
	if (!startswith(identity, "inode-"))
		return add_copy(s, identity, identity, f, store_owner_of(st.st_uid));

	snprintf(name, sizeof(name), "file-%ju-%ju-%jd.%09ld", (uintmax_t)st.st_dev,
		 (uintmax_t)st.st_ino, (intmax_t)st.st_ctim.tv_sec, st.st_ctim.tv_nsec);

	/* A new copy always gets its link, so that no one program can shut the others out. */
	copy = store_find_copy(s, name);
	if (!copy)
		r = add_copy(s, name, identity, f, store_owner_of(st.st_uid));
	else
		r = identity_matches(identity, f) ? store_make_room_for_link(s, copy->key) :
						    -ESTALE;
	if (r < 0)
		return r;

	if (linkat(s->fd, name, s->fd, identity, 0) < 0)
		return negative_errno();

	return store_index_name(s, identity);
}

int store_open_copy(const char *identity, ElfFile *f)
{
	char path[PATH_MAX];

	if (!identity_is_valid(identity))
		return -EINVAL;

	sysroot_path(path, STORE_DIR "/%s", identity);
	if (startswith(identity, "inode-"))
		return elf_file_open(f, path);

	return identity_open(identity, path, f);
}
