/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "record/file.h"
#include "store/listing.h"

/*
 * The boots that some folders hold: each once, however many copies it has, and oldest first,
 * whatever its file is called. docs/records.md has the rules. Functions log why they fail.
 */

#define NUMBER_UNKNOWN (-1)

/* It is made from a record's summary. */
typedef struct CatalogEntry {
	const char *path;
	size_t folder_length; /* as in Listed */
	size_t position; /* among the files */
	const char *boot_id, *kind;
	const char *machine_id, *hostname; /* may be NULL */
	const char *machine; /* the first of those that is known, or "" */
	int64_t number; /* the store's: the record's own, or else that in its name */
	int64_t named_number; /* the other way round */
	int64_t realtime; /* 0 if it is unknown */
	bool finished, is_soft_reboot;
	bool is_stub; /* the boot never recorded itself, so nothing that judges boots sees it */
	bool has_times; /* it is no stub, or one that a flight recorder has filled */
	bool has_shutdown;
	BootStop stopped;
	bool is_accepted; /* the history begins anew with it */
	bool is_kept; /* only the check sees it */
	bool is_damaged; /* as it turned out later */

	/* What had to be read along with the summary, so that it is not read again. */
	bool was_read_whole;
	const Record *copy; /* may be NULL even so */
	uint64_t stamp;
} CatalogEntry;

typedef LIST(CatalogEntry *) Entries;

typedef struct Catalog {
	Arena arena;
	LIST(CatalogEntry) entries;
	bool is_open;

	Names unreadable; /* paths, each of which has been named in a warning */
	size_t n_unlisted; /* as in a Listing */
} Catalog;

void catalog_clear(Catalog *c);

/* Of one folder, with NULL for BOOTS_DIR, unless it is open. */
int catalog_open(Catalog *c, const char *directory);

/* The same in steps. A file that cannot be read is skipped in a folder, and is an error alone. */
int catalog_add_folder(Catalog *c, const char *directory);
int catalog_add_file(Catalog *c, const char *path);
/* Merges the copies among the entries from `first` on, and puts those in order. */
int catalog_settle(Catalog *c, size_t first);

int catalog_read(const CatalogEntry *entry, BootParts parts, Boot **out);
/* If the file is damaged, a warning names it, once, and the entry is marked. */
int catalog_read_or_skip(CatalogEntry *entry, BootParts parts, Boot **out);

/* The files that could not be listed or read, so far. */
size_t catalog_count_skipped(const Catalog *c);
/* Whether a file that cannot be read is named as a later boot of this entry's folder. */
bool catalog_has_lost_later(const Catalog *c, const CatalogEntry *entry);

/* NULL if there is none. */
CatalogEntry *catalog_find(const Catalog *c, const char *boot_id);

/* Leaves out what came before the last boot that was accepted. The result shares the items. */
Entries entries_since_accepted(Entries entries);
