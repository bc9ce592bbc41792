/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "store/listing.h"

/* The store's folder as a writer sees it, for the files of store/ alone. */

typedef struct Stored {
	StoredName name;
	const char *suffix; /* NULL once it is gone */
	uint64_t size;
} Stored;

typedef struct Store {
	const char *path;
	int fd; /* holds the lock */
	Buffer files; /* of Stored, newest first */
	uint64_t last_sequence;
} Store;

/* On one that has its path, and -1 for `fd`. It waits for other writers, and logs nothing. */
int store_open(Store *s);
void store_clear(Store *s);

static inline size_t store_size(const Store *s)
{
	return s->files.size / sizeof(Stored);
}

static inline Stored *store_at(const Store *s, size_t i)
{
	return (Stored *)s->files.data + i;
}

/* NULL if the boot has no record. */
const Stored *store_find(const Store *s, const char *boot_id);
/* A boot keeps its name, so that one rename replaces its record. A new one comes last. */
StoredName store_choose_name(const Store *s, const char *boot_id);
/* Returns `out`. */
const char *store_path(const Store *s, const Stored *file, char out[2 * PATH_MAX]);
void store_remove(const Store *s, const char *name);
