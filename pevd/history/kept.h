/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/catalog.h"

/*
 * What a history keeps for the check, in its KEPT_FOLDER. These are ordinary records, mostly without
 * their stacks: the boot that was accepted last, and the retired boots, which the store's limits
 * would have removed. Functions log why they fail, and a `directory` of NULL is BOOTS_DIR.
 */

/* The machine's ID follows, so that a later one replaces it, also in a copy of the folder. */
#define ACCEPTED_PREFIX "accepted-"

/* Returns a descriptor of the folder, which is made if need be. It logs nothing. */
int kept_open(const char *directory);

/* For an entry of the directory's catalog, and its record with the owners. */
int kept_accept(const char *directory, const Catalog *catalog, const CatalogEntry *entry,
		BootRecord *record);

/* Replaces a retired record with one that has no stacks, unless it is one. */
int kept_shrink(const char *path);
