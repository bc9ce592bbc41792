/* SPDX-License-Identifier: GPL-2.0 */
#include "history/listing.h"

#include <dirent.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/log.h"
#include "symbols/sysroot.h"

#define SEQUENCE_DIGITS 8
#define MAX_SEQUENCE_DIGITS 18

static bool is_default(const char *directory)
{
	return !directory || streq(directory, BOOTS_DIR);
}

const char *listing_folder(const char *directory, char room[PATH_MAX])
{
	return is_default(directory) ? sysroot_path(room, BOOTS_DIR) : directory;
}

static int add_folder(const char *folder, Buffer *paths, size_t *n_skipped);

/* A link is followed to a file, but not to a folder, where it could make a loop. */
static int add_entry(const char *folder, const char *name, Buffer *paths, size_t *n_skipped)
{
	CLEANUP(freep) char *path = NULL;
	struct stat st;
	int r;

	if (asprintf(&path, "%s%s%s", folder, endswith(folder, "/") ? "" : "/", name) < 0) {
		path = NULL;
		return -ENOMEM;
	}

	if (lstat(path, &st) == 0 && S_ISDIR(st.st_mode)) {
		r = add_folder(path, paths, n_skipped);
		if (r == 0 || r == -ENOMEM)
			return r;
		log_warning_errno(r, "Skipping %s", path);
		++*n_skipped;
		return 0;
	}

	if (!endswith(name, BOOT_RECORD_SUFFIX) && !endswith(name, ".json"))
		return 0;

	/* Opening a pipe would wait for ever. Other failures are the reader's to report. */
	if (stat(path, &st) == 0 && !S_ISREG(st.st_mode)) {
		log_warning("Skipping %s: it is not a regular file.", path);
		++*n_skipped;
		return 0;
	}

	buffer_put(paths, &path, sizeof(path));
	if (!paths->error)
		path = NULL;
	return paths->error;
}

static int add_folder(const char *folder, Buffer *paths, size_t *n_skipped)
{
	DIR *dir = opendir(folder);
	int r = 0;

	if (!dir)
		return negative_errno();

	while (r == 0) {
		const struct dirent *entry;

		errno = 0;
		entry = readdir(dir);
		if (!entry) {
			r = -errno;
			break;
		}
		if (entry->d_name[0] != '.')
			r = add_entry(folder, entry->d_name, paths, n_skipped);
	}

	closedir(dir);
	return r;
}

static int compare_paths(const void *left, const void *right)
{
	return strverscmp(*(char *const *)left, *(char *const *)right);
}

int listing_read(const char *directory, Listing *out)
{
	char room[PATH_MAX];
	const char *folder = listing_folder(directory, room);
	Buffer paths = {};
	size_t n_skipped = 0;
	int r = add_folder(folder, &paths, &n_skipped);

	*out = (Listing){ (char **)paths.data, paths.size / sizeof(char *), n_skipped };
	if (r == -ENOENT && is_default(directory))
		return 0;
	if (r == -EACCES)
		return log_error(
			r, "You may not read %s. Run as root, or give a folder of copies with -D.",
			folder);
	if (r < 0)
		return log_error_errno(r, "Cannot list the records in %s", folder);

	if (out->n > 0)
		qsort(out->paths, out->n, sizeof(*out->paths), compare_paths);
	return 0;
}

void listing_clear(Listing *listing)
{
	for (size_t i = 0; i < listing->n; i++)
		free(listing->paths[i]);

	free(listing->paths);
	*listing = (Listing){};
}

const char *stored_name_parse(const char *text, StoredName *out)
{
	size_t digits = strspn(text, "0123456789");
	const char *id = text + digits + 1;

	if (digits < SEQUENCE_DIGITS || digits > MAX_SEQUENCE_DIGITS || text[digits] != '-' ||
	    (digits > SEQUENCE_DIGITS && text[0] == '0') ||
	    strspn(id, "0123456789abcdef") != BOOT_ID_SIZE - 1)
		return NULL;

	*out = (StoredName){ .sequence = strtoull(text, NULL, 10) };
	memcpy(out->boot_id, id, BOOT_ID_SIZE - 1);
	return startswith(id + BOOT_ID_SIZE - 1, BOOT_RECORD_SUFFIX);
}

char *stored_name_format(char out[NAME_MAX + 1], const StoredName *name)
{
	snprintf(out, NAME_MAX + 1, "%0*" PRIu64 "-%s" BOOT_RECORD_SUFFIX, SEQUENCE_DIGITS,
		 name->sequence, name->boot_id);
	return out;
}
