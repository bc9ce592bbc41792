/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The store numbers its records, because a board without an RTC has no wall clock to order them by.
 * It counts and retires only the regular files that are named as it names them. Nothing is retired
 * until the new record is on the disk, so a failure costs no record that was there.
 */
#include "store/store.h"

#include <dirent.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/stat.h>

#include "base/file.h"
#include "base/log.h"
#include "store/convert.h"
#include "store/kept.h"
#include "store/store-parts.h"

void store_clear(Store *s)
{
	closep(&s->fd);
	buffer_clear(&s->files);
}

void store_remove(const Store *s, const char *name)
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

	file.suffix = strstr(name, RECORD_SUFFIX) ? RECORD_SUFFIX : JSON_RECORD_SUFFIX;
	rest = startswith(temporary ?: name, stored_name_format(own, &file.name, file.suffix));
	if (is_kept || !rest || *rest != (temporary ? '.' : '\0') ||
	    fstatat(s->fd, name, &st, AT_SYMLINK_NOFOLLOW) < 0 || !S_ISREG(st.st_mode))
		return;

	file.size = st.st_size;
	if (temporary)
		store_remove(s, name);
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
	int order = COMPARE(b->name.sequence, a->name.sequence);

	return order						    ?:
		       strverscmp(b->name.boot_id, a->name.boot_id) ?:
								      strcmp(b->suffix, a->suffix);
}

int store_open(Store *s)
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

const Stored *store_find(const Store *s, const char *boot_id)
{
	for (size_t i = 0; i < store_size(s); i++)
		if (streq(store_at(s, i)->name.boot_id, boot_id))
			return store_at(s, i);

	return NULL;
}

StoredName store_choose_name(const Store *s, const char *boot_id)
{
	const Stored *file = store_find(s, boot_id);
	StoredName name = { .sequence = s->last_sequence + 1 };

	snprintf(name.boot_id, sizeof(name.boot_id), "%s", boot_id);
	return file ? file->name : name;
}

const char *store_path(const Store *s, const Stored *file, char out[2 * PATH_MAX])
{
	char name[NAME_MAX + 1];

	snprintf(out, (size_t)2 * PATH_MAX, "%s/%s", s->path,
		 stored_name_format(name, &file->name, file->suffix));
	return out;
}

/* Returns 1 if it has keys that are unknown. */
static int read_whole(const Store *s, const Stored *file)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	char path[2 * PATH_MAX];
	Why why;

	return boot_load(store_path(s, file, path), WITH_ALL, &boot, &why);
}

/*
 * The old file goes only once the new one is on the disk, so after a power cut there may be both.
 * `twin` is then the tar file, which may also be a later record of that boot.
 */
static int convert(const Store *s, Stored *file, const Stored *twin)
{
	Stored converted = { file->name, RECORD_SUFFIX, 0 };
	CLEANUP(buffer_clear) Buffer tar = {};
	char path[2 * PATH_MAX], name[NAME_MAX + 1];

	if (twin && read_whole(s, twin) >= 0) {
		/* The twin may be the user's own, which has no place for those keys. */
		if (read_whole(s, file) > 0)
			return 0;
	} else {
		int r;

		if (record_convert(store_path(s, file, path), (int64_t)file->name.sequence, &tar) <
		    0)
			return 0;

		r = file_replace_at(s->fd, stored_name_format(name, &file->name, RECORD_SUFFIX),
				    tar.data, tar.size);
		if (r < 0)
			return r;
	}

	store_remove(s, stored_name_format(name, &file->name, file->suffix));
	converted.size = tar.size;
	*file = twin ? (Stored){} : converted;
	return 0;
}

/* What cannot be converted stays as it is, and is read all the same. */
static void convert_all(Store *s, const char *boot_id)
{
	int r = 0;

	for (size_t i = 0; i < store_size(s) && r == 0; i++) {
		Stored *file = store_at(s, i);
		bool has_twin = i > 0 && file[-1].name.sequence == file->name.sequence &&
				streq(file[-1].name.boot_id, file->name.boot_id);

		if (streq(file->suffix, JSON_RECORD_SUFFIX) && !streq(file->name.boot_id, boot_id))
			r = convert(s, file, has_twin ? file - 1 : NULL);
	}

	if (r < 0)
		log_warning_errno(r, "Cannot convert the older records in %s", s->path);
}

/* On a disk too full for that, the limits come first. */
static void retire(const Store *s, const char *name)
{
	CLEANUP(closep) int fd = kept_open(s->path);

	if (fd >= 0 && renameat(s->fd, name, fd, name) == 0)
		return;

	log_warning_errno(fd < 0 ? fd : negative_errno(), "Cannot keep %s/%s for the check",
			  s->path, name);
	store_remove(s, name);
}

static Pruned prune(const Store *s, const Stored *kept, uint32_t max_records, uint64_t max_bytes)
{
	uint64_t records = 1, bytes = kept->size;
	char name[NAME_MAX + 1];
	int n_retired = 0;

	for (size_t i = 0; i < store_size(s); i++) {
		const Stored *file = store_at(s, i);

		if (!file->suffix)
			continue;

		stored_name_format(name, &file->name, file->suffix);
		if (streq(file->name.boot_id, kept->name.boot_id)) {
			if (file->name.sequence != kept->name.sequence ||
			    !streq(file->suffix, kept->suffix))
				store_remove(s, name);
			continue;
		}

		records++;
		bytes += file->size;
		if (records > max_records || bytes > max_bytes) {
			retire(s, name);
			n_retired++;
		}
	}

	return (Pruned){ n_retired, (int)records - n_retired };
}

static int log_failure(const Store *s, int error)
{
	return log_error(
		error,
		"Cannot store the record in %s: %s. The earlier ones are kept; -o writes it elsewhere.",
		s->path, strerror(-error));
}

int boots_store(const char *directory, Boot *boot, Record *record, uint32_t max_records,
		uint64_t max_bytes, Pruned *out)
{
	char room[PATH_MAX], name[NAME_MAX + 1];
	CLEANUP(store_clear) Store s = { .path = listing_folder(directory, room), .fd = -1 };
	CLEANUP(buffer_clear) Buffer tar = {};
	Stored file = { .suffix = RECORD_SUFFIX };
	int r = store_open(&s);

	if (r < 0)
		return log_failure(&s, r);

	file.name = store_choose_name(&s, boot->id);
	boot->number = (int64_t)file.name.sequence;
	r = boot_put_file(boot, boot->parts, record, &tar);
	if (r < 0)
		return r;

	file.size = tar.size;
	r = file_replace_at(s.fd, stored_name_format(name, &file.name, file.suffix), tar.data,
			    tar.size);
	if (r < 0)
		return log_failure(&s, r);

	convert_all(&s, boot->id);
	*out = prune(&s, &file, max_records, max_bytes);
	return 0;
}
