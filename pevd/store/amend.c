/* SPDX-License-Identifier: GPL-2.0 */
/* How a boot stopped is known only after it has been recorded, and often only to the next boot. */
#include "store/amend.h"

#include <fcntl.h>

#include "base/file.h"
#include "base/log.h"
#include "store/naming.h"
#include "store/store-parts.h"

/* Only a boot that is recorded applies the store's limits, and a machine may die sooner each time. */
#define MAX_STUBS_IN_A_ROW 32

/* A record that is being changed. It has the parts that its boot lacks. */
typedef struct Draft {
	Boot *boot;
	Record record;
} Draft;

static void draft_clear(Draft *d)
{
	boot_free(d->boot);
	record_clear(&d->record);
}

static int draft_make_stub(Draft *d, const char *boot_id, BootParts parts)
{
	d->boot = boot_new();
	if (!d->boot)
		return log_oom();

	d->boot->id = boot_id;
	d->boot->end = END_UNKNOWN;
	d->boot->parts = parts;
	return 0;
}

static int load_tar(Draft *d, const char *path, BootParts parts, Why *why)
{
	int fd;

	d->boot = boot_new();
	if (!d->boot)
		return why_set_errno(why, -ENOMEM);

	fd = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	if (fd < 0)
		return why_set_errno(why, negative_errno());

	return record_read_fd(fd, &d->record, why) ?:
						     record_unpack(&d->record, d->boot, parts, why);
}

/* As in a conversion, keys that pevd does not know are kept. */
static int load_json(Draft *d, const char *path, Why *why)
{
	int r = boot_load(path, WITH_ALL, &d->boot, why);

	if (r <= 0)
		return r;

	r = file_read(AT_FDCWD, path, &d->record.original);
	return r < 0 ? why_set_errno(why, r) : 0;
}

static int draft_load(Draft *d, const Store *s, const Stored *file, BootParts parts)
{
	char path[2 * PATH_MAX];
	Why why;
	int r;

	store_path(s, file, path);
	r = streq(file->suffix, RECORD_SUFFIX) ? load_tar(d, path, parts, &why) :
						 load_json(d, path, &why);
	return r < 0 ? boot_log_unreadable(path, r, &why) : 0;
}

/* The boot's other files go once the new one is on the disk. */
static int draft_store(Draft *d, const Store *s, const StoredName *name)
{
	CLEANUP(buffer_clear) Buffer tar = {};
	char own[NAME_MAX + 1], other[NAME_MAX + 1];
	int r;

	d->boot->number = (int64_t)name->sequence;
	r = boot_put_file(d->boot, d->boot->parts, &d->record, &tar);
	if (r < 0)
		return r;

	r = file_replace_at(s->fd, stored_name_format(own, name, RECORD_SUFFIX), tar.data,
			    tar.size);
	if (r < 0)
		return log_error_errno(r, "Cannot write %s/%s", s->path, own);

	for (size_t i = 0; i < store_size(s); i++) {
		const Stored *file = store_at(s, i);

		if (streq(file->name.boot_id, name->boot_id) &&
		    !streq(stored_name_format(other, &file->name, file->suffix), own))
			store_remove(s, other);
	}

	return 0;
}

/* If the running boot has the last number already, it takes the next and leaves its own to `name`. */
static int make_room(const Store *s, StoredName *name)
{
	CLEANUP(draft_clear) Draft d = {};
	StoredName moved = { .sequence = name->sequence };
	const Stored *last;

	if (store_size(s) == 0)
		return 0;

	last = store_at(s, 0);
	if (boots_running_id(moved.boot_id) < 0 || !streq(last->name.boot_id, moved.boot_id))
		return 0;

	name->sequence = last->name.sequence;
	return draft_load(&d, s, last, WITH_SUMMARY) ?: draft_store(&d, s, &moved);
}

static bool is_stub(const Store *s, const Stored *file)
{
	CLEANUP(boot_freep) Boot *boot = NULL;
	char path[2 * PATH_MAX];
	Why why;

	(void)boot_load(store_path(s, file, path), WITH_SUMMARY, &boot, &why);
	return boot && !boot_was_recorded(boot);
}

/* After one has been added. The first of them stays, since it shows when the trouble began. */
static void limit_stubs(const Store *s)
{
	char name[NAME_MAX + 1];

	for (size_t i = 0; i < store_size(s) && is_stub(s, store_at(s, i)); i++) {
		const Stored *later = i + 1 >= MAX_STUBS_IN_A_ROW ? store_at(s, i - 1) : NULL;

		if (later)
			store_remove(s, stored_name_format(name, &later->name, later->suffix));
	}
}

int boots_amend(const char *directory, const char *boot_id, BootParts parts, BootAmender *amend,
		void *userdata)
{
	char room[PATH_MAX];
	CLEANUP(store_clear) Store s = { .path = listing_folder(directory, room), .fd = -1 };
	CLEANUP(draft_clear) Draft d = {};
	const Stored *file;
	StoredName name;
	int r = store_open(&s);

	if (r < 0)
		return log_error_errno(r, "Cannot open %s", s.path);

	parts |= WITH_SUMMARY;
	file = store_find(&s, boot_id);
	r = file ? draft_load(&d, &s, file, parts) : draft_make_stub(&d, boot_id, parts);
	r = r ?: amend(d.boot, userdata);
	if (r <= 0)
		return r;

	name = store_choose_name(&s, boot_id);
	if (file)
		return draft_store(&d, &s, &name);

	r = make_room(&s, &name) ?: draft_store(&d, &s, &name);
	if (r == 0)
		limit_stubs(&s);
	return r;
}
