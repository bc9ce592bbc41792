/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/store-write.h"

#include <fcntl.h>
#include <sys/sendfile.h>

#include "base/clock.h"
#include "symbols/store-index.h"
#include "symbols/store-ranges.h"

int store_new_file(const Store *s)
{
	int fd = openat(s->fd, ".", O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);

	return fd < 0 ? negative_errno() : fd;
}

int store_copy_bytes(int to, uint64_t to_offset, int from, uint64_t offset, uint64_t size)
{
	off_t at = (off_t)offset;

	if (lseek(to, (off_t)to_offset, SEEK_SET) < 0)
		return negative_errno();

	while (size > 0) {
		ssize_t n = sendfile(to, from, &at, size);

		if (n <= 0)
			return n < 0 ? negative_errno() : -ENODATA;
		size -= n;
	}

	return 0;
}

static int mark(int fd, uint32_t owner, uint64_t ns)
{
	struct timespec time = { (time_t)(ns / NSEC_PER_SEC), (long)(ns % NSEC_PER_SEC) };

	if (pwrite(fd, &owner, sizeof(owner), STORE_OWNER_OFFSET) < 0 ||
	    futimens(fd, (struct timespec[]){ time, time }) < 0)
		return negative_errno();

	return 0;
}

int store_finish_file(Store *s, int fd, uint32_t owner)
{
	/* Later than any other, even after a step of the clock. */
	int r = mark(fd, owner, MAX(clock_now(CLOCK_REALTIME), s->newest + 1));
	struct stat st;

	if (r < 0)
		return r;
	if (fstat(fd, &st) < 0)
		return negative_errno();

	return store_make_room(s, owner, (uint64_t)st.st_blocks * S_BLKSIZE, false);
}

/* No other file loses its names for the sake of unwind tables. */
static int choose_ranges(const Store *s, Elf *elf, bool with_unwind_tables, Buffer *ranges)
{
	int r = ranges_find(elf, with_unwind_tables, ranges);

	if (r < 0 || s->used + ranges_most_room(ranges) <= STORE_MAX_BYTES)
		return r;

	ranges->size = 0;
	return ranges_find(elf, false, ranges);
}

int store_write_ranges(int to, int from, const Buffer *ranges)
{
	const Range *all = (const Range *)ranges->data;
	struct stat before, after;
	int r = 0;

	if (fstat(from, &before) < 0 || ftruncate(to, before.st_size) < 0)
		return negative_errno();

	for (size_t i = 0; i < ranges->size / sizeof(Range) && r == 0; i++)
		r = store_copy_bytes(to, all[i].offset, from, all[i].offset, all[i].size);
	if (r < 0)
		return r;
	if (fstat(from, &after) < 0)
		return negative_errno();

	return memcmp(&before.st_mtim, &after.st_mtim, sizeof(after.st_mtim)) == 0 ? 0 : -ESTALE;
}

int store_write_copy(Store *s, const ElfFile *f, uint32_t owner, bool with_unwind_tables)
{
	CLEANUP(buffer_clear) Buffer ranges = {};
	CLEANUP(closep) int fd = -1;
	int r = choose_ranges(s, f->elf, with_unwind_tables, &ranges);

	r = r ?: store_make_room(s, owner, ranges_size(&ranges), true);
	if (r < 0)
		return r;

	fd = store_new_file(s);
	r = fd < 0 ? fd : store_write_ranges(fd, f->fd, &ranges) ?: store_finish_file(s, fd, owner);
	return r < 0 ? r : TAKE_FD(fd);
}

int store_link(Store *s, int fd, const char *name)
{
	char link[32];

	store_remove_name(s, name);
	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (linkat(AT_FDCWD, link, s->fd, name, AT_SYMLINK_FOLLOW) < 0)
		return negative_errno();

	return store_index_name(s, name);
}

int store_give_to_root(Store *s, int fd)
{
	StoreCopy *copy;
	struct stat st;

	if (fstat(fd, &st) < 0)
		return negative_errno();

	copy = table_find(&s->copies, &(uint64_t){ st.st_ino });
	if (!copy || copy->owner == 0)
		return 0;

	copy->owner = 0;
	return mark(fd, 0, copy->time);
}
