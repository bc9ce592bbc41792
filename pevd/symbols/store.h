/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/table.h"
#include "symbols/elffile.h"

/*
 * The folder of kept copies, each named by its identity. A copy has the size and the offsets of
 * its original, with holes in place of all that naming and unwinding do not need, so it is read
 * as any other ELF file.
 *
 * A file without a build ID has a new identity at each exec. These are hard links to one copy,
 * which is named by the file's device, inode and ctime.
 *
 * Files that share a build ID and differ in their names have a copy each; see store-variants.h.
 *
 * Any user can have copies made, so each counts against the owner of its original. When there is
 * no room, the owner who has the most gives up their oldest. Root's first copies are the boot's,
 * which cannot be had again, and those stay.
 */

#define STORE_DIR PEVD_RUNTIME_DIR "/symbols"
#define STORE_MAX_BYTES (UINT64_C(16) << 20)
/* A link takes no blocks, but in a tmpfs it takes memory and an inode. */
#define STORE_MAX_LINKS 8192
#define STORE_LIST_MARK '@'

typedef struct Store {
	int fd;
	Table copies, names; /* see store-index.h */
	uint64_t used, newest;
	uint64_t n_links, n_listed; /* the names for execs, and those in lists of variants */
	uint64_t n_removals;
	void (*on_evicted)(const char *identity); /* may be NULL */
} Store;

#define STORE_NONE ((Store){ .fd = -1 })

/* For writing. Makes the folder if need be, and waits for any other writer. */
int store_open_for_writing(Store *s);
void store_close(Store *s);

/* Returns whether there is a copy, and notes that the profile needs it for that process. */
bool store_need(Store *s, const char *identity, uint32_t pid);
/* Whether store_add() could change anything: there is no copy, or only one of a user's file. */
bool store_would_take(const Store *s, const char *identity);
/* Returns -ENOSPC if the copy gets no room. */
int store_add(Store *s, const char *identity, const ElfFile *f);

/* The second removes all that store_need() has not been called for since the first. */
void store_begin_census(Store *s);
void store_end_census(Store *s);

/* As elf_file_open(), for the kept copy. */
int store_open_copy(const char *identity, ElfFile *f);
/* Whether `f` is that copy. */
bool store_is_copy(const char *identity, const ElfFile *f);
/* Whom a kept copy counts against, or else would count against. */
uint32_t store_owner_of_file(const ElfFile *f, bool is_copy);
