/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "store/catalog.h"

/*
 * What a history keeps for the check, in its KEPT_FOLDER. These are ordinary records, mostly without
 * their bulk: the boot that was accepted last, and the retired boots, which the store's limits
 * would have removed. Functions log why they fail, and a `directory` of NULL is BOOTS_DIR.
 */

/* Returns a descriptor of the folder, which is made if need be. It logs nothing. */
int kept_open(const char *directory);

/* For an entry of the directory's catalog, and its boot with the owners. */
int kept_accept(const char *directory, const Catalog *catalog, const CatalogEntry *entry,
		Boot *boot);

/* Replaces a retired record with one that has only its summary and its owners, unless it is one. */
int kept_shrink(const char *path);
