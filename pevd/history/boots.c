/* SPDX-License-Identifier: GPL-2.0 */
#include "history/boots.h"

#include <sys/stat.h>

#include "base/log.h"

void boots_clear(Boots *boots)
{
	for (size_t i = 0; i < boots->n; i++)
		boot_record_free(boots->records[i]);

	free(boots->records);
	*boots = (Boots){};
}

int boots_add(Boots *boots, BootRecord *record)
{
	BootRecord **records = reallocarray(boots->records, boots->n + 1, sizeof(*records));

	if (!records) {
		boot_record_free(record);
		return log_error(-ENOMEM, "Out of memory.");
	}

	records[boots->n++] = record;
	boots->records = records;
	return 0;
}

static int add_folder(Boots *boots, const char *directory, BootRecordPart part)
{
	CLEANUP(catalog_clear) Catalog catalog = {};
	int r = catalog_open(&catalog, directory);

	for (size_t i = 0; i < catalog.n && r == 0; i++) {
		BootRecord *record;

		if (!catalog.entries[i].is_kept &&
		    catalog_read(&catalog, &catalog.entries[i], part, &record) == 0)
			r = boots_add(boots, record);
	}

	boots->n_skipped += catalog.n_skipped;
	return r;
}

int boots_add_path(Boots *boots, const char *path, BootRecordPart part)
{
	BootRecord *record;
	struct stat st;

	if (!path || streq(path, BOOTS_DIR) || (stat(path, &st) == 0 && S_ISDIR(st.st_mode)))
		return add_folder(boots, path, part);

	return boot_record_read(path, part, &record) ?: boots_add(boots, record);
}
