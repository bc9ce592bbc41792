/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/store.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "symbols/identity.h"
#include "symbols/rooted.h"
#include "symbols/store-index.h"
#include "symbols/store-write.h"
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

int store_open_for_writing(Store *s)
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

static int add_copy(Store *s, const char *name, const char *identity, const ElfFile *f,
		    uint32_t owner)
{
	CLEANUP(closep) int fd = store_write_copy(s, f, owner, true);

	if (fd < 0)
		return fd;

	/* A copy has no inode to show that the original was written to meanwhile. */
	return identity_matches(identity, f) ? store_link(s, fd, name) : -ESTALE;
}

int store_add(Store *s, const char *identity, const ElfFile *f)
{
	const StoreCopy *copy;
	char name[NAME_MAX];
	struct stat st;
	int r;

	if (elf_file_stat(f, &st) < 0)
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

bool store_is_copy(const char *identity, const ElfFile *f)
{
	char path[PATH_MAX];
	struct stat copy, st;

	return identity_is_valid(identity) &&
	       stat(sysroot_path(path, STORE_DIR "/%s", identity), &copy) == 0 &&
	       fstat(f->fd, &st) == 0 && is_same_file(&copy, &st);
}

uint32_t store_owner_of_file(const ElfFile *f, bool is_copy)
{
	struct stat st;

	if (is_copy)
		return store_read_owner(f->fd);

	return fstat(f->fd, &st) == 0 ? store_owner_of(st.st_uid) : 0;
}
