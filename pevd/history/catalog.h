/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/pool.h"
#include "history/boot-record.h"
#include "history/listing.h"

/*
 * The boots that some folders hold: each once, however many copies it has, and oldest first,
 * whatever its file is called. docs/records.md has the rules. Functions log why they fail.
 *
 * An entry is made from the start of its file, which no checksum has vouched for. So whatever is
 * shown comes from catalog_read().
 */

#define NUMBER_UNKNOWN (-1)

typedef struct CatalogEntry {
	char *path;
	size_t folder_length; /* as in Listed */
	size_t position; /* among the files */
	char boot_id[BOOT_ID_SIZE];
	uint32_t kind, machine, hostname; /* in the catalog's `names` */
	int64_t number; /* the store's: the record's own, or else that in its name */
	int64_t named_number; /* the other way round */
	int64_t realtime; /* 0 if it is unknown */
	bool finished;
	bool is_accepted; /* the history begins anew with it */
	bool is_kept; /* only the check sees it */
	bool is_damaged; /* as it turned out later */
} CatalogEntry;

typedef struct Catalog {
	CatalogEntry *entries;
	size_t n;
	Pool names;
	bool is_open;

	char **unreadable; /* paths */
	size_t n_unreadable;
	size_t n_skipped; /* those, the damaged entries, and what could not be listed */
} Catalog;

void catalog_clear(Catalog *c);

/*
 * Of one folder, with NULL for BOOTS_DIR, unless it is open. Each file that cannot be read is named
 * in a warning.
 */
int catalog_open(Catalog *c, const char *directory);

/* The same in steps, for several folders or files. Only the last names the unreadable. */
int catalog_add_folder(Catalog *c, const char *directory);
int catalog_add_file(Catalog *c, const char *path);
int catalog_settle(Catalog *c);
void catalog_warn(const Catalog *c);

/* If the file is damaged, a warning names it, once, and it is counted. */
int catalog_read(Catalog *c, CatalogEntry *entry, BootRecordPart part, BootRecord **out);

/* Whether a file that cannot be read is named as a later boot of this entry's folder. */
bool catalog_has_lost_later(const Catalog *c, size_t position);

/* NULL if there is none. */
CatalogEntry *catalog_find(const Catalog *c, const char *boot_id);

static inline const char *catalog_name(const Catalog *c, uint32_t id)
{
	return pool_get(&c->names, id);
}

/* catalog-order.c: sorts entries of different boots, oldest first. It logs nothing. */
int catalog_order(CatalogEntry *entries, size_t n);
