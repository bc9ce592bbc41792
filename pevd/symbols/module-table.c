/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A table's file is called NAME@RELEASE, so a rebuilt module takes the place of the old one. It has a
 * checksum of the rest, the build ID, and the module's two texts.
 */
#include "symbols/module-table.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/utsname.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "symbols/sysroot.h"

#define NEW_DIR PEVD_RUNTIME_DIR "/modules"
#define SAVED_DIR "/var/lib/pevd/modules"
#define MAX_TABLE_SIZE (16 << 20)
/* Raise it when the format changes, or the rules by which symbols are chosen. */
#define FORMAT 1

/* It is empty if the name could lead out of the folder. */
static char *table_path(char out[PATH_MAX], const char *folder, const char *name)
{
	struct utsname system;

	out[0] = '\0';
	if (strchr(name, '/') || uname(&system) < 0)
		return out;

	return sysroot_path(out, "%s/%s@%s", folder, name, system.release);
}

/* The word size is in it because a table is stored as it lies in memory. */
static uint64_t checksum_of(const void *data, size_t size)
{
	return data ? XXH64(data, size, FORMAT << 8 | sizeof(size_t)) : 0;
}

static void put_text(Buffer *out, const ModuleText *text)
{
	buffer_put_u64(out, text->size);
	buffer_put_u64(out, text->open_ended);
	symtab_encode(&text->symbols, out);
}

static int get_text(Reader *in, ModuleText *text)
{
	text->size = reader_u64(in);
	text->open_ended = reader_u64(in);
	return symtab_decode(&text->symbols, in);
}

int module_table_load(Module *m, const char *name, const char *identity)
{
	CLEANUP(buffer_clear) Buffer table = {};
	char path[PATH_MAX];
	int r = file_read_at_most(AT_FDCWD, table_path(path, SAVED_DIR, name), MAX_TABLE_SIZE,
				  &table);
	Reader in = reader_of(table.data, table.size);
	uint64_t checksum = reader_u64(&in);

	if (r < 0)
		return r;
	if (checksum != checksum_of(in.data, in.left) || !streq(reader_string(&in), identity))
		return -ESTALE;

	r = get_text(&in, &m->core) ?: get_text(&in, &m->init);
	if (r < 0) {
		module_clear(m);
		*m = (Module){};
	}

	return r;
}

/* Without a sync, since the checksum tells a table that a power cut has torn. */
static int write_table(int dir_fd, const char *path, const Buffer *table)
{
	CLEANUP(closep)
	int fd = openat(dir_fd, path, O_WRONLY | O_CREAT | O_TRUNC | O_NOFOLLOW | O_CLOEXEC, 0600);
	int r = fd < 0 ? negative_errno() : file_write_fd(fd, table->data, table->size);

	if (r < 0)
		(void)unlinkat(dir_fd, path, 0);

	return r;
}

int module_table_save(const Module *m, const char *name, const char *identity)
{
	CLEANUP(buffer_clear) Buffer table = {};
	char path[PATH_MAX];
	uint64_t checksum = 0;

	buffer_put_u64(&table, checksum);
	buffer_put_string(&table, identity);
	put_text(&table, &m->core);
	put_text(&table, &m->init);
	if (table.error || table.size > MAX_TABLE_SIZE)
		return table.error ?: -EFBIG;

	checksum = checksum_of(table.data + sizeof(checksum), table.size - sizeof(checksum));
	memcpy(table.data, &checksum, sizeof(checksum));

	(void)mkdir(sysroot_path(path, NEW_DIR), 0700);
	return write_table(AT_FDCWD, table_path(path, NEW_DIR, name), &table);
}

static void close_folder(DIR **dir)
{
	if (*dir)
		closedir(*dir);
}

/* A package's removal can leave the kernel's folder behind, but not the modules in it. */
static bool is_installed(const char *release)
{
	struct utsname system;
	char path[PATH_MAX];

	return (uname(&system) == 0 && streq(release, system.release)) ||
	       access(sysroot_path(path, "/lib/modules/%s/kernel", release), F_OK) == 0;
}

static void remove_orphans(DIR *saved)
{
	for (const struct dirent *entry; (entry = readdir(saved));) {
		const char *at = strrchr(entry->d_name, '@');

		if (at && !is_installed(at + 1))
			(void)unlinkat(dirfd(saved), entry->d_name, 0);
	}
}

static int move_table(int from, int to, const char *name)
{
	CLEANUP(buffer_clear) Buffer table = {};
	int r = file_read_at_most(from, name, MAX_TABLE_SIZE, &table) ?:
									write_table(to, name, &table);

	(void)unlinkat(from, name, 0);
	return r;
}

int module_tables_adopt(void)
{
	char new_path[PATH_MAX], saved_path[PATH_MAX];
	CLEANUP(close_folder) DIR *new = opendir(sysroot_path(new_path, NEW_DIR));
	CLEANUP(close_folder) DIR *saved = NULL;
	int r = 0;

	if (!new)
		return errno == ENOENT ? 0 : negative_errno();

	(void)mkdir(sysroot_path(saved_path, SAVED_DIR), 0700);
	saved = opendir(saved_path);
	if (!saved)
		return negative_errno();

	remove_orphans(saved);
	for (const struct dirent *entry; (entry = readdir(new));) {
		int moved = strchr(entry->d_name, '@') ?
				    move_table(dirfd(new), dirfd(saved), entry->d_name) :
				    0;

		r = r ?: moved;
	}

	(void)rmdir(new_path);
	return r;
}
