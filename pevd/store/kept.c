/* SPDX-License-Identifier: GPL-2.0 */
#include "store/kept.h"

#include "base/file.h"
#include "base/log.h"

#define SHRUNK_SUFFIX ".times" RECORD_SUFFIX

int kept_open(const char *directory)
{
	char room[PATH_MAX], path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/" KEPT_FOLDER, listing_folder(directory, room)) >=
	    PATH_MAX)
		return -ENAMETOOLONG;

	return file_make_folder(path, 0700);
}

int kept_accept(const char *directory, const Catalog *catalog, const CatalogEntry *entry,
		Boot *boot)
{
	CLEANUP(record_clear) Record record = {};
	CLEANUP(buffer_clear) Buffer file = {};
	CLEANUP(closep) int fd = -1;
	char name[NAME_MAX + 1];
	int r;

	if (entry->number != NUMBER_UNKNOWN)
		boot->number = entry->number;
	r = boot_put_file(boot, WITH_OWNERS, &record, &file);
	if (r < 0)
		return r;

	snprintf(name, sizeof(name), ACCEPTED_PREFIX "%s" RECORD_SUFFIX, boot->machine_id ?: "");
	fd = kept_open(directory);
	r = fd < 0 ? fd : file_replace_at(fd, name, file.data, file.size);
	if (r < 0)
		return log_error_errno(r, "Cannot write to %s/" KEPT_FOLDER,
				       directory ?: BOOTS_DIR);

	/* An image that gets a new machine ID at each boot cannot be told from a fleet. */
	FOR_EACH(later, catalog->entries)
		if (later > entry && later->is_accepted && !streq(later->machine, entry->machine))
			log_info("The later boot %s, of another machine ID, stays accepted too.",
				 later->boot_id);
	return 0;
}

int kept_shrink(const char *path)
{
	CLEANUP(record_clear) Record record = {};
	CLEANUP(boot_freep) Boot *boot = NULL;
	const char *name = basename(path);
	char shrunk[PATH_MAX];
	int r;

	if (endswith(path, SHRUNK_SUFFIX))
		return 0;

	snprintf(shrunk, sizeof(shrunk), "%.*s" SHRUNK_SUFFIX,
		 (int)(name - path + strcspn(name, ".")), path);
	r = boot_read(path, WITH_OWNERS, &boot) ?: boot_write(boot, &record, shrunk);
	if (r == 0 && unlink(path) < 0)
		r = log_error_errno(negative_errno(), "Cannot remove %s", path);

	return r;
}
