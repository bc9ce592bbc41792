/* SPDX-License-Identifier: GPL-2.0 */
#include "history/kept.h"

#include "base/file.h"
#include "base/log.h"
#include "history/record-text.h"

#define SHRUNK_SUFFIX ".times" BOOT_RECORD_SUFFIX

int kept_open(const char *directory)
{
	char room[PATH_MAX], path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/" KEPT_FOLDER, listing_folder(directory, room)) >=
	    PATH_MAX)
		return -ENAMETOOLONG;

	return file_make_folder(path, 0700);
}

int kept_accept(const char *directory, const Catalog *catalog, const CatalogEntry *entry,
		BootRecord *record)
{
	CLEANUP(buffer_clear) Buffer packed = {};
	CLEANUP(closep) int fd = -1;
	char name[NAME_MAX + 1];
	int r;

	record_text_trim(record->json, BOOT_RECORD_OWNERS);
	if (entry->number != NUMBER_UNKNOWN)
		json_set_signed(record->json, "number", entry->number);
	r = record_text_pack(record->json, &packed);
	if (r < 0)
		return r;

	snprintf(name, sizeof(name), ACCEPTED_PREFIX "%s" BOOT_RECORD_SUFFIX,
		 json_string(record->json, "machine_id"));
	fd = kept_open(directory);
	r = fd < 0 ? fd : file_replace_at(fd, name, packed.data, packed.size);
	if (r < 0)
		return log_error_errno(r, "Cannot write to %s/" KEPT_FOLDER,
				       directory ?: BOOTS_DIR);

	/* An image that gets a new machine ID at each boot cannot be told from a fleet. */
	for (const CatalogEntry *later = entry + 1; later < catalog->entries + catalog->n; later++)
		if (later->is_accepted && later->machine != entry->machine)
			log_info("The later boot %s, of another machine ID, stays accepted too.",
				 later->boot_id);
	return 0;
}

int kept_shrink(const char *path)
{
	CLEANUP(boot_record_freep) BootRecord *record = NULL;
	char shrunk[PATH_MAX];
	int r;

	if (endswith(path, SHRUNK_SUFFIX))
		return 0;

	snprintf(shrunk, sizeof(shrunk), "%.*s" SHRUNK_SUFFIX,
		 (int)(strlen(path) - strlen(BOOT_RECORD_SUFFIX)), path);
	r = boot_record_read(path, BOOT_RECORD_OWNERS, &record) ?:
		    boot_record_write(record->json, shrunk);
	if (r == 0 && unlink(path) < 0)
		r = log_error_errno(negative_errno(), "Cannot remove %s", path);

	return r;
}
