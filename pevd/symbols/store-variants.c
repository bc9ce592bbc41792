/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/store-variants.h"

#include <fcntl.h>
#include <inttypes.h>

#include "symbols/identity.h"
#include "symbols/store-index.h"
#include "symbols/store-ranges.h"
#include "symbols/store-write.h"
#include "symbols/sysroot.h"

#define CHUNK_SIZE 16384

/* The hash is FNV-1a, since every process and every release must come to the same name. */
static const char *place_name(char out[NAME_MAX], const char *identity, const char *path,
			      unsigned int n)
{
	uint64_t hash = UINT64_C(0xcbf29ce484222325);

	for (; *path; path++)
		hash = (hash ^ (uint8_t)*path) * UINT64_C(0x100000001b3);

	snprintf(out, NAME_MAX, "%s%c%016" PRIx64 ".%u", identity, STORE_LIST_MARK, hash, n);
	return out;
}

bool store_has_variant(const Store *s, const char *identity, const char *path)
{
	char name[NAME_MAX];

	return store_find_name(s, place_name(name, identity, path, 0));
}

int store_open_variant(const char *identity, const char *path, unsigned int n, ElfFile *f)
{
	char name[NAME_MAX], full[PATH_MAX];

	if (!identity_is_valid(identity))
		return -ENOENT;

	return elf_file_open(f, sysroot_path(full, STORE_DIR "/%s",
					     place_name(name, identity, path, n)));
}

static bool are_equal(int a, int b, Range range)
{
	uint8_t left[CHUNK_SIZE], right[CHUNK_SIZE];

	/* The first bytes of a copy say whose it is. */
	for (uint64_t done = range.offset == 0 ? EI_NIDENT : 0; done < range.size;) {
		ssize_t n = (ssize_t)MIN(range.size - done, CHUNK_SIZE);
		off_t at = (off_t)(range.offset + done);

		if (pread(a, left, n, at) != n || pread(b, right, n, at) != n ||
		    memcmp(left, right, n) != 0)
			return false;
		done += n;
	}

	return true;
}

static bool is_copy_of(const Store *s, const char *name, const ElfFile *f, const Buffer *ranges)
{
	CLEANUP(closep) int fd = openat(s->fd, name, O_RDONLY | O_CLOEXEC);
	bool is_equal = fd >= 0 && ranges_size(ranges) <= STORE_MAX_BYTES;

	for (size_t i = 0; i < ranges->size / sizeof(Range) && is_equal; i++)
		is_equal = are_equal(fd, f->fd, ((const Range *)ranges->data)[i]);

	return is_equal;
}

static bool find_in_list(const Store *s, const char *identity, const char *path, const ElfFile *f,
			 const Buffer *ranges, char out[NAME_MAX])
{
	for (unsigned int n = 0; store_find_name(s, place_name(out, identity, path, n)); n++)
		if (is_copy_of(s, out, f, ranges))
			return true;

	return false;
}

/* Returns a descriptor of a copy that says all that `f` does, if there is one. */
static int open_equal(const Store *s, const char *identity, const char *path, const ElfFile *f,
		      bool with_unwind_tables)
{
	CLEANUP(buffer_clear) Buffer ranges = {};
	char name[NAME_MAX];
	int fd = ranges_find(f->elf, with_unwind_tables, &ranges);

	if (fd < 0)
		return fd;

	if (is_copy_of(s, identity, f, &ranges))
		snprintf(name, sizeof(name), "%s", identity);
	else if (!find_in_list(s, identity, STORE_ANY_PATH, f, &ranges, name) &&
		 !find_in_list(s, identity, path, f, &ranges, name))
		return -ENOENT;

	fd = openat(s->fd, name, O_RDWR | O_CLOEXEC);
	return fd < 0 ? negative_errno() : fd;
}

/* The last place is only ever taken by the empty file that says that the list is not whole. */
static int add_to_list(Store *s, const char *identity, const char *path, int fd)
{
	char name[NAME_MAX];
	struct stat st = {};

	if (fd >= 0 && fstat(fd, &st) < 0)
		return negative_errno();

	for (unsigned int n = 0; n < STORE_MAX_VARIANTS; n++) {
		const StoreCopy *copy = store_find_copy(s, place_name(name, identity, path, n));

		if (copy && (fd < 0 ? copy->bytes == 0 : copy->key == st.st_ino))
			return 0;
		if (copy)
			continue;

		return fd < 0 || n == STORE_MAX_VARIANTS - 1 ? store_add_empty(s, name) :
							       store_link(s, fd, name);
	}

	return 0;
}

/* Returns a descriptor of the copy. A new one always gets its links: its size bounds their number. */
static int add_to_lists(Store *s, const char *identity, const char *path, const ElfFile *f,
			uint32_t owner, bool with_unwind_tables)
{
	CLEANUP(closep) int fd = open_equal(s, identity, path, f, with_unwind_tables);
	bool may_link = s->n_listed < STORE_MAX_LINKS;
	int r;

	if (fd == -ENOENT) {
		fd = store_write_copy(s, f, owner, with_unwind_tables);
		may_link |= fd >= 0;
	}

	/* Or else the names of the others would be taken for this one's. */
	if (fd == -ENOSPC && may_link && store_find_name(s, identity) && elf_has_own_names(f->elf))
		(void)add_to_list(s, identity, path, -1);
	if (fd < 0)
		return fd;

	r = may_link ? add_to_list(s, identity, path, fd) : -ENOSPC;
	if (r == 0 && !identity_is_inode(identity))
		r = add_to_list(s, identity, STORE_ANY_PATH, fd);
	if (r == 0 && owner == 0)
		r = store_give_to_root(s, fd);

	return r < 0 ? r : TAKE_FD(fd);
}

int store_add_variant(Store *s, const char *identity, const char *path, const ElfFile *f)
{
	CLEANUP(closep) int fd = -1;
	const StoreCopy *first;
	struct stat st;

	if (identity_is_inode(identity))
		return store_add(s, identity, f);
	if (elf_file_stat(f, &st) < 0)
		return negative_errno();

	fd = add_to_lists(s, identity, path, f, store_owner_of(st.st_uid), true);
	if (fd < 0)
		return fd;

	first = store_find_copy(s, identity);
	return !first || (first->owner != 0 && st.st_uid == 0) ? store_link(s, fd, identity) : 0;
}

int store_add_debug_file(Store *s, const char *identity, const char *path, const ElfFile *f)
{
	CLEANUP(closep) int fd = -1;
	struct stat st;

	if (elf_file_stat(f, &st) < 0)
		return negative_errno();

	fd = add_to_lists(s, identity, path, f, store_owner_of(st.st_uid), false);
	return MIN(fd, 0);
}
