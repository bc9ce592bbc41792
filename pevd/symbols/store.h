/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/elffile.h"

/*
 * The folder of kept copies, each named by its identity. A copy has the size and the offsets of
 * its original, with holes in place of all that naming does not need, so it is read as any other
 * ELF file. Nothing is ever evicted: the boot's files come first, and cannot be had again.
 *
 * A file without a build ID has a new identity at each exec. These are hard links to one copy,
 * which is named by the file's device, inode and ctime.
 */

#define STORE_DIR PEVD_RUNTIME_DIR "/symbols"
#define STORE_MAX_BYTES (UINT64_C(16) << 20)
/* A link takes no blocks, but in a tmpfs it takes memory and an inode. */
#define STORE_MAX_LINKS 8192

typedef struct Store {
	int fd;
	uint64_t used, n_links;
} Store;

#define STORE_NONE ((Store){ .fd = -1 })

/* For writing. Makes the folder if need be, and waits for any other writer. */
int store_open(Store *s);
void store_close(Store *s);

bool store_has(const Store *s, const char *identity);
/* Returns -ENOSPC if the copy does not fit. */
int store_add(Store *s, const char *identity, const ElfFile *f);

/* As elf_file_open(), for the kept copy. */
int store_open_copy(const char *identity, ElfFile *f);
