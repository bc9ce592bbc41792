/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/store.h"

/*
 * A build ID does not cover .symtab, so files that share one can differ in their names: one is
 * stripped, one is the debug file, or a function has been renamed. Each such variant has a copy of its
 * own, with a hard link in a list for the path that it was sampled at, and one in a list for all paths.
 * A list is the names IDENTITY@HASH.0, IDENTITY@HASH.1 and so on. An empty file in it stands for a
 * variant that had no room. The copy under the bare identity is one of the variants, and root's if any is.
 */

#define STORE_MAX_VARIANTS 8
#define STORE_ANY_PATH ""

/* Like store_add(), but `f` is also noted as one of the files that were at `path`. */
int store_add_variant(Store *s, const char *identity, const char *path, const ElfFile *f);
/* For the debug file of such a file. */
int store_add_debug_file(Store *s, const char *identity, const char *path, const ElfFile *f);
bool store_has_variant(const Store *s, const char *identity, const char *path);

/* Returns -ENOENT past the end of the list, and -ENOEXEC for a variant that had no room. */
int store_open_variant(const char *identity, const char *path, unsigned int n, ElfFile *f);
