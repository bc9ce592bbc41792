/* SPDX-License-Identifier: GPL-2.0 */
#include "store/listing.h"

#include <ctype.h>
#include <dirent.h>
#include <fnmatch.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/log.h"
#include "base/table.h"
#include "symbols/sysroot.h"

#define SEQUENCE_DIGITS 8
#define MAX_SEQUENCE_DIGITS 18

/* Links can lead to a folder twice, or in a circle. */
typedef struct Visited {
	struct VisitedKey {
		uint64_t device, inode;
	} key;
} Visited;

typedef struct Walk {
	Buffer files;
	Table visited;
	size_t n_skipped;
} Walk;

static bool is_default(const char *directory)
{
	return !directory || streq(directory, BOOTS_DIR);
}

const char *listing_folder(const char *directory, char room[PATH_MAX])
{
	return is_default(directory) ? sysroot_path(room, BOOTS_DIR) : directory;
}

/* Also one that was packed anew, so that the reader says why it cannot be used. */
static bool is_named_like_a_record(const char *name)
{
	static const char *const globs[] = { "*.tar",	   "*.json*.gz", "*.json",    "*.tar.gz",
					     "*.tgz",	   "*.tar.xz",	 "*.tar.zst", "*.json.xz",
					     "*.json.zst", "*.json.bz2" };

	for (size_t i = 0; i < ELEMENTSOF(globs); i++)
		if (fnmatch(globs[i], name, FNM_CASEFOLD) == 0)
			return true;

	return false;
}

static int add_folder(Walk *w, const char *folder, const Listed *above);

static int skip(Walk *w, int error, const char *path)
{
	if (error == 0 || error == -ENOMEM)
		return error;

	log_warning_errno(error, "Skipping %s", path);
	w->n_skipped++;
	return 0;
}

static int add_entry(Walk *w, const char *folder, const char *name, Listed file)
{
	CLEANUP(freep) char *path = NULL;
	struct stat st;

	if (asprintf(&path, "%s%s%s", folder, endswith(folder, "/") ? "" : "/", name) < 0) {
		path = NULL;
		return -ENOMEM;
	}

	/* A link that leads nowhere may be to a disk that is not mounted. */
	if (stat(path, &st) < 0)
		return skip(w, negative_errno(), path);
	if (S_ISDIR(st.st_mode))
		return skip(w, add_folder(w, path, streq(name, KEPT_FOLDER) ? &file : NULL), path);
	if (!is_named_like_a_record(name))
		return 0;

	/* Opening a pipe would wait for ever. */
	if (!S_ISREG(st.st_mode)) {
		log_warning("Skipping %s: it is not a regular file.", path);
		w->n_skipped++;
		return 0;
	}

	file.path = path;
	buffer_put(&w->files, &file, sizeof(file));
	if (!w->files.error)
		path = NULL;
	return w->files.error;
}

static int is_visible(const struct dirent *entry)
{
	return entry->d_name[0] != '.' || streq(entry->d_name, KEPT_FOLDER);
}

/* `above` is set for a KEPT_FOLDER. */
static int add_folder(Walk *w, const char *folder, const Listed *above)
{
	Listed file = { .folder_length = above ? above->folder_length : strlen(folder),
			.is_kept = above };
	uint32_t n_visited = w->visited.n;
	struct dirent **entries;
	struct stat st;
	int n, r;

	if (stat(folder, &st) < 0)
		return negative_errno();

	r = table_add(&w->visited, &(struct VisitedKey){ st.st_dev, st.st_ino });
	if (w->visited.n == n_visited)
		return MIN(r, 0);

	n = scandir(folder, &entries, is_visible, versionsort);
	if (n < 0)
		return negative_errno();

	r = 0;
	for (int i = 0; i < n; i++) {
		r = r ?: add_entry(w, folder, entries[i]->d_name, file);
		free(entries[i]);
	}
	free(entries);
	return r;
}

int listing_read(const char *directory, Listing *out)
{
	char room[PATH_MAX];
	const char *folder = listing_folder(directory, room);
	Walk w = { .visited = TABLE_OF(Visited) };
	int r = add_folder(&w, folder, NULL);

	table_clear(&w.visited);
	*out = (Listing){ (Listed *)w.files.data, w.files.size / sizeof(Listed), w.n_skipped };
	if (r == -ENOENT && is_default(directory))
		return 0;
	if (r == -EACCES)
		return log_error(
			r, "You may not read %s. Run as root, or give a folder of copies with -D.",
			folder);

	return r < 0 ? log_error_errno(r, "Cannot list the records in %s", folder) : 0;
}

void listing_clear(Listing *listing)
{
	for (size_t i = 0; i < listing->n; i++)
		free(listing->files[i].path);

	free(listing->files);
	*listing = (Listing){};
}

const char *stored_name_parse(const char *text, StoredName *out)
{
	size_t digits = strspn(text, "0123456789");
	const char *id = text + digits + 1;

	if (digits < SEQUENCE_DIGITS || digits > MAX_SEQUENCE_DIGITS || text[digits] != '-' ||
	    (digits > SEQUENCE_DIGITS && text[0] == '0') ||
	    strspn(id, "0123456789abcdefABCDEF") != BOOT_ID_SIZE - 1)
		return NULL;

	*out = (StoredName){ .sequence = strtoull(text, NULL, 10) };
	for (size_t i = 0; i < BOOT_ID_SIZE - 1; i++)
		out->boot_id[i] = tolower((uint8_t)id[i]);
	return id + BOOT_ID_SIZE - 1;
}

char *stored_name_format(char out[NAME_MAX + 1], const StoredName *name, const char *suffix)
{
	snprintf(out, NAME_MAX + 1, "%0*" PRIu64 "-%s%s", SEQUENCE_DIGITS, name->sequence,
		 name->boot_id, suffix);
	return out;
}
