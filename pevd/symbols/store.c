/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/store.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/sendfile.h>
#include <sys/stat.h>

#include "base/buffer.h"
#include "symbols/identity.h"
#include "symbols/sysroot.h"

typedef struct Range {
	uint64_t offset, size;
} Range;

static uint64_t bytes_used(const struct stat *st)
{
	return (uint64_t)st->st_blocks * S_BLKSIZE;
}

static int measure(Store *s, const char *path)
{
	DIR *dir = opendir(path);
	struct stat st;

	if (!dir)
		return negative_errno();

	for (const struct dirent *entry; (entry = readdir(dir));) {
		if (fstatat(s->fd, entry->d_name, &st, AT_SYMLINK_NOFOLLOW) < 0 ||
		    !S_ISREG(st.st_mode))
			continue;

		if (st.st_nlink > 1 && startswith(entry->d_name, "inode-"))
			s->n_links++;
		else
			s->used += bytes_used(&st);
	}

	closedir(dir);
	return 0;
}

int store_open(Store *s)
{
	char path[PATH_MAX];

	if (mkdir(sysroot_path(path, STORE_DIR), 0700) < 0 && errno != EEXIST)
		return negative_errno();

	s->fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (s->fd < 0 || flock(s->fd, LOCK_EX) < 0)
		return negative_errno();

	return measure(s, path);
}

void store_close(Store *s)
{
	closep(&s->fd);
	*s = STORE_NONE;
}

bool store_has(const Store *s, const char *identity)
{
	return faccessat(s->fd, identity, F_OK, 0) == 0;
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

	return ranges->error;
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

static int copy_ranges(int to, int from, const Range *ranges, size_t n, uint64_t room)
{
	struct stat st;
	int r = 0;

	for (size_t i = 0; i < n; i++) {
		if (ranges[i].size > room)
			return -ENOSPC;
		room -= ranges[i].size;
	}

	if (fstat(from, &st) < 0 || ftruncate(to, st.st_size) < 0)
		return negative_errno();

	for (size_t i = 0; i < n && r == 0; i++)
		r = copy_range(to, from, ranges[i]);

	return r;
}

static int add_copy(Store *s, const char *name, const char *identity, const ElfFile *f)
{
	uint64_t room = STORE_MAX_BYTES - MIN(s->used, STORE_MAX_BYTES);
	CLEANUP(buffer_clear) Buffer ranges = {};
	CLEANUP(closep) int fd = -1;
	char link[32];
	struct stat st;
	int r;

	r = find_ranges(f->elf, &ranges);
	if (r < 0)
		return r;

	/* It has no name until it is whole, so being killed leaves nothing behind. */
	fd = openat(s->fd, ".", O_TMPFILE | O_WRONLY | O_CLOEXEC, 0600);
	if (fd < 0)
		return negative_errno();

	r = copy_ranges(fd, f->fd, (const Range *)ranges.data, ranges.size / sizeof(Range), room);
	if (r < 0)
		return r;

	if (fstat(fd, &st) < 0)
		return negative_errno();
	if (bytes_used(&st) > room)
		return -ENOSPC;
	/* A copy has no inode to show that the original was written to meanwhile. */
	if (!identity_matches(identity, f))
		return -ESTALE;

	snprintf(link, sizeof(link), "/proc/self/fd/%d", fd);
	if (linkat(AT_FDCWD, link, s->fd, name, AT_SYMLINK_FOLLOW) < 0)
		return negative_errno();

	s->used += bytes_used(&st);
	return 0;
}

int store_add(Store *s, const char *identity, const ElfFile *f)
{
	char name[NAME_MAX];
	struct stat st;
	int r;

	if (!startswith(identity, "inode-"))
		return add_copy(s, identity, identity, f);

	if (fstat(f->fd, &st) < 0)
		return negative_errno();
	snprintf(name, sizeof(name), "file-%ju-%ju-%jd.%09ld", (uintmax_t)st.st_dev,
		 (uintmax_t)st.st_ino, (intmax_t)st.st_ctim.tv_sec, st.st_ctim.tv_nsec);

	/* A new copy always gets its link, so that no one program can shut the others out. */
	if (!store_has(s, name))
		r = add_copy(s, name, identity, f);
	else if (s->n_links >= STORE_MAX_LINKS)
		r = -ENOSPC;
	else
		r = identity_matches(identity, f) ? 0 : -ESTALE;
	if (r < 0)
		return r;

	if (linkat(s->fd, name, s->fd, identity, 0) < 0)
		return negative_errno();

	s->n_links++;
	return 0;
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
