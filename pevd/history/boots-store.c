/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The store numbers its records, because a board without an RTC has no wall clock to order them by.
 * It counts and retires only the regular files that are named as it names them. Nothing is retired
 * until the new record is on the disk, so a failure costs no record that was there.
 */
#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "history/boots.h"
#include "history/kept.h"
#include "history/record-text.h"

typedef struct Stored {
	StoredName name;
	uint64_t size;
} Stored;

typedef struct Store {
	const char *path;
	int fd; /* holds the lock */
	Buffer files; /* of Stored, newest first */
	uint64_t last_sequence;
} Store;

static void store_clear(Store *s)
{
	closep(&s->fd);
	buffer_clear(&s->files);
}

static size_t store_size(const Store *s)
{
	return s->files.size / sizeof(Stored);
}

static const Stored *store_at(const Store *s, size_t i)
{
	return (const Stored *)s->files.data + i;
}

static void remove_file(const Store *s, const char *name)
{
	if (unlinkat(s->fd, name, 0) < 0 && errno != ENOENT)
		log_warning_errno(negative_errno(), "Cannot remove %s/%s", s->path, name);
}

/*
 * Under the lock, a temporary file is one that its writer has left behind. A number is taken by any
 * file that has it in its name, such as a record that was unpacked.
 */
static void visit(Store *s, const char *name, bool is_kept)
{
	const char *temporary = startswith(name, FILE_TEMPORARY_PREFIX), *rest;
	char own[NAME_MAX + 1];
	struct stat st;
	Stored file;

	if (!stored_name_parse(temporary ?: name, &file.name))
		return;
	if (!temporary)
		s->last_sequence = MAX(s->last_sequence, file.name.sequence);

	rest = startswith(temporary ?: name, stored_name_format(own, &file.name));
	if (is_kept || !rest || *rest != (temporary ? '.' : '\0') ||
	    fstatat(s->fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(st.st_mode))
		return;

	file.size = st.st_size;
	if (temporary)
		remove_file(s, name);
	else
		buffer_put(&s->files, &file, sizeof(file));
}

static int visit_all(Store *s, bool is_kept)
{
	struct dirent **entries;
	int n = scandirat(s->fd, is_kept ? KEPT_FOLDER : ".", &entries, NULL, NULL);

	if (n < 0)
		return is_kept ? 0 : negative_errno();

	for (int i = 0; i < n; i++) {
		visit(s, entries[i]->d_name, is_kept);
		free(entries[i]);
	}
	free(entries);
	return 0;
}

static int compare_ages(const void *left, const void *right)
{
	const Stored *a = left, *b = right;

	return COMPARE(b->name.sequence, a->name.sequence) ?:
		       strverscmp(b->name.boot_id, a->name.boot_id);
}

static int store_open(Store *s)
{
	int r;

	s->fd = file_make_folder(s->path, 0700);
	if (s->fd < 0)
		return s->fd;
	if (flock(s->fd, LOCK_EX) < 0)
		return negative_errno();

	r = visit_all(s, false) ?: visit_all(s, true);
	if (r < 0)
		return r;

	if (store_size(s) > 0)
		qsort(s->files.data, store_size(s), sizeof(Stored), compare_ages);
	return s->files.error;
}

/* A boot keeps its name, so that one rename replaces its record. */
static StoredName choose_name(const Store *s, const char *boot_id)
{
	StoredName name = { .sequence = s->last_sequence + 1 };

	for (size_t i = 0; i < store_size(s); i++)
		if (streq(store_at(s, i)->name.boot_id, boot_id))
			return store_at(s, i)->name;

	snprintf(name.boot_id, sizeof(name.boot_id), "%s", boot_id);
	return name;
}

/* On a disk too full for that, the limits come first. */
static void retire(const Store *s, const char *name)
{
	CLEANUP(closep) int fd = kept_open(s->path);

	if (fd >= 0 && renameat(s->fd, name, fd, name) == 0)
		return;

	log_warning_errno(fd < 0 ? fd : negative_errno(), "Cannot keep %s/%s for the check",
			  s->path, name);
	remove_file(s, name);
}

static int prune(const Store *s, const Stored *kept, uint32_t max_records, uint64_t max_bytes)
{
	uint64_t records = 1, bytes = kept->size;
	char name[NAME_MAX + 1];
	int n_retired = 0;

	for (size_t i = 0; i < store_size(s); i++) {
		const Stored *file = store_at(s, i);

		stored_name_format(name, &file->name);
		if (streq(file->name.boot_id, kept->name.boot_id)) {
			if (file->name.sequence != kept->name.sequence)
				remove_file(s, name);
			continue;
		}

		records++;
		bytes += file->size;
		if (records > max_records || bytes > max_bytes) {
			retire(s, name);
			n_retired++;
		}
	}

	return n_retired;
}

static int log_failure(const Store *s, int error)
{
	return log_error(
		error,
		"Cannot store the record in %s: %s. The earlier ones are kept; -o writes it elsewhere.",
		s->path, strerror(-error));
}

int boots_store(const char *directory, json_object *json, uint32_t max_records, uint64_t max_bytes)
{
	char room[PATH_MAX], name[NAME_MAX + 1];
	CLEANUP(store_clear) Store s = { .path = listing_folder(directory, room), .fd = -1 };
	CLEANUP(buffer_clear) Buffer packed = {};
	Stored file;
	int r = store_open(&s);

	if (r < 0)
		return log_failure(&s, r);

	file.name = choose_name(&s, json_string(json, "boot_id"));
	json_set_number(json, "number", file.name.sequence);
	r = record_text_pack(json, &packed);
	if (r < 0)
		return r;

	file.size = packed.size;
	r = file_replace_at(s.fd, stored_name_format(name, &file.name), packed.data, packed.size);
	return r < 0 ? log_failure(&s, r) : prune(&s, &file, max_records, max_bytes);
}
