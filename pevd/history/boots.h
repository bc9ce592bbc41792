/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/catalog.h"

/* Folders of records, and the boots that a user names in them. All of these log why they fail. */

/* It owns the records. */
typedef struct Boots {
	BootRecord **records;
	size_t n;
	size_t n_skipped; /* files that could not be read, each named in a warning */
} Boots;

void boots_clear(Boots *boots);
/* Takes the record over, also when it fails. */
int boots_add(Boots *boots, BootRecord *record);

/*
 * Add one record, or those of a folder and its subfolders, oldest first. A file that cannot be
 * read is an error if it is `path` itself, and is skipped otherwise. A BOOTS_DIR that does not
 * exist is empty.
 */
int boots_add_path(Boots *boots, const char *path, BootRecordPart part);

/*
 * Read the record that BOOT names: a path, or an offset or ID as `journalctl -b` takes them, in
 * `directory`. With NULL that is BOOTS_DIR, where 0 is the running boot.
 */
int boots_resolve(const char *directory, const char *boot, BootRecordPart part, BootRecord **out);
/* The same for several BOOTs. The catalog is zeroed at first, and is opened once one needs it. */
int boots_resolve_in(Catalog *catalog, const char *directory, const char *boot, BootRecordPart part,
		     BootRecord **out);

/* As journald writes it. Returns a negative errno, and logs nothing, if it cannot be told. */
int boots_running_id(char out[BOOT_ID_SIZE]);

/* The stored record of this boot ID. Returns -ENOENT, and logs nothing, if there is none. */
int boots_find(const char *directory, const char *boot_id, BootRecordPart part, BootRecord **out);

/*
 * Store a record in place of any of the same boot, and then retire the oldest others, as
 * history/kept.h has it, until the folder is within both limits. The new record stays whatever they
 * are, and gets its number. Makes the folder if need be, and returns how many were retired. Here and
 * above, a `directory` of NULL is BOOTS_DIR.
 */
int boots_store(const char *directory, json_object *json, uint32_t max_records, uint64_t max_bytes);
