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
#include "symbols/sysroot.h"

#define SMALLEST_PAGE 4096

typedef struct Range {
	uint64_t offset, size;
} Range;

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

static void want(Buffer *ranges, uint64_t offset, uint64_t size)
{
	buffer_put(ranges, &(Range){ offset, size }, sizeof(Range));
}

static void want_section(Buffer *ranges, Elf *elf, size_t index)
{
	GElf_Shdr section;

	if (gelf_getshdr(elf_getscn(elf, index), &section))
		want(ranges, section.sh_offset, section.sh_size);
}

static int compare_ranges(const void *a, const void *b)
{
	return COMPARE(((const Range *)a)->offset, ((const Range *)b)->offset);
}

/* A gap of less than a page takes no room, and costs less to copy than to skip. */
static void join_ranges(Buffer *ranges)
{
	Range *all = (Range *)ranges->data, *last = all;
	size_t n = ranges->size / sizeof(Range);

	qsort(all, n, sizeof(Range), compare_ranges);
	for (const Range *next = all + 1; next < all + n; next++) {
		uint64_t distance = next->offset - last->offset;

		if (MAX(last->size, next->size) <= STORE_MAX_BYTES &&
		    distance < last->size + SMALLEST_PAGE)
			last->size = MAX(last->size, distance + next->size);
		else
			*++last = *next;
	}

	ranges->size = (last + 1 - all) * sizeof(Range);
}

static int find_ranges(Elf *elf, Buffer *ranges)
{
	size_t n_segments, n_sections, names;
	GElf_Phdr segment;
	GElf_Shdr section;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header) || elf_getphdrnum(elf, &n_segments) < 0 ||
	    elf_getshdrnum(elf, &n_sections) < 0 || elf_getshdrstrndx(elf, &names) < 0)
		return -ENOEXEC;

	want(ranges, 0, gelf_fsize(elf, ELF_T_EHDR, 1, EV_CURRENT));
	want(ranges, header.e_phoff, gelf_fsize(elf, ELF_T_PHDR, n_segments, EV_CURRENT));
	want(ranges, header.e_shoff, gelf_fsize(elf, ELF_T_SHDR, n_sections, EV_CURRENT));
	want_section(ranges, elf, names);

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_NOTE)
			want(ranges, segment.p_offset, segment.p_filesz);

	for (Elf_Scn *s = NULL; (s = elf_nextscn(elf, s)) && gelf_getshdr(s, &section);) {
		const char *name = elf_section_name(elf, &section);

		if (streq(name, ".gnu_debuglink") || streq(name, ".note.gnu.build-id"))
			want(ranges, section.sh_offset, section.sh_size);
	}

	if (elf_symbol_section(elf, &section)) {
		want(ranges, section.sh_offset, section.sh_size);
		want_section(ranges, elf, section.sh_link);
	}

	if (ranges->error)
		return ranges->error;

	join_ranges(ranges);
	return 0;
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

/* Or any number beyond the store's size. */
static uint64_t size_of_ranges(const Buffer *ranges)
{
	uint64_t size = 0;

	for (size_t i = 0; i < ranges->size / sizeof(Range); i++)
		size += MIN(((const Range *)ranges->data)[i].size, STORE_MAX_BYTES + 1);

	return size;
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

static int add_copy(Store *s, const char *name, const char *identity, const ElfFile *f,
		    uint32_t owner)
{
	CLEANUP(buffer_clear) Buffer ranges = {};
	CLEANUP(closep) int fd = -1;
	const StoreCopy *old;
	char link[32];
	struct stat st;
	int r;

	r = find_ranges(f->elf, &ranges) ?:
					   store_make_room(s, owner, size_of_ranges(&ranges), true);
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
