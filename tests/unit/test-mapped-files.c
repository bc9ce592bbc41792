// SPDX-License-Identifier: GPL-2.0
#include <fcntl.h>
#include <limits.h>
#include <sys/sysmacros.h>

#include "base/clock.h"
#include "base/file.h"
#include "collect/mapped-files.h"
#include "harness.h"

/* A file's times come from the last tick. */
#define TICK_USEC (20 * USEC_PER_MSEC)

typedef struct Program {
	char path[PATH_MAX];
	MmapRecord map;
} Program;

static Program write_program(int dir_fd, const char *text)
{
	Program p = { .map.major = 8 };
	struct stat st;

	usleep(TICK_USEC);
	snprintf(p.path, sizeof(p.path), "/proc/self/fd/%d/program", dir_fd);
	assert_ok(file_write(dir_fd, "program", O_CREAT, text));
	assert_ok(stat(p.path, &st));
	p.map.inode = st.st_ino;
	usleep(TICK_USEC);
	return p;
}

/* Returns the time that its identity gets. */
static uint64_t date(Table *files, Program p, uint64_t mapped, dev_t own_device)
{
	mapped_files_date(files, &p.map, p.path, mapped, own_device);
	return p.map.flags & MMAP_KNOWN_SINCE ? p.map.known_since : mapped;
}

TEST(mappings_share_a_time_until_their_file_is_overwritten)
{
	CLEANUP(table_clear) Table files = TABLE_OF(MappedFile);
	CLEANUP(closep) int dir_fd = scratch_dir();
	Program old = write_program(dir_fd, "old"), new;
	uint64_t first = clock_now(CLOCK_BOOTTIME), later;

	assert_int_equal(date(&files, old, first, 0), first);
	assert_int_equal(date(&files, old, first + 1, 0), first);

	new = write_program(dir_fd, "new");
	later = clock_now(CLOCK_BOOTTIME);
	assert_int_equal(new.map.inode, old.map.inode);
	/* This one was of the old file, and is drained late. */
	assert_int_equal(date(&files, old, first + 2, 0), first + 2);
	assert_int_equal(date(&files, new, later, 0), later);
	assert_int_equal(date(&files, new, later + 1, 0), later);
}

TEST(a_file_that_may_be_remote_or_is_another_is_not_recognised)
{
	CLEANUP(table_clear) Table files = TABLE_OF(MappedFile);
	CLEANUP(closep) int dir_fd = scratch_dir();
	Program local = write_program(dir_fd, "text"), other = local, anonymous = local;
	uint64_t first = clock_now(CLOCK_BOOTTIME);

	other.map.inode++;
	anonymous.map.major = 0;
	anonymous.map.minor = 30;
	assert_int_equal(date(&files, local, first, 0), first);
	assert_int_equal(date(&files, other, first + 1, 0), first + 1);
	assert_int_equal(date(&files, anonymous, first + 2, makedev(0, 31)), first + 2);
	assert_int_equal(date(&files, anonymous, first + 3, makedev(0, 30)), first);
}
