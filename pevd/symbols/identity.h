/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/elffile.h"

/* Whether a file is the one that was sampled. model/profile.h says what an identity is. */

/* It has one of the two forms, and so is also safe as a file name. */
bool identity_is_valid(const char *identity);

static inline bool identity_is_inode(const char *identity)
{
	return startswith(identity, "inode-");
}

bool identity_is_build_id(const char *identity, const char *build_id);
bool identity_matches(const char *identity, const ElfFile *f);

/* As elf_file_open(), but returns -ESTALE for another file. */
int identity_open(const char *identity, const char *path, ElfFile *f);

/* A copy of a mapping's name without the " (deleted)" that the kernel may have added, or NULL. */
char *path_undeleted(const char *name);
