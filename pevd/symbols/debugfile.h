/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/elffile.h"

#define DEBUG_DIR "/usr/lib/debug"

/*
 * Open the separate debug file of `elf`, which was at `path` when it ran. Returns -ENOENT unless
 * there is one that provably belongs to it and has a .symtab.
 */
int debug_file_open(Elf *elf, const char *path, ElfFile *out);
/* The same, below the root of this thread. */
int debug_file_open_for(uint32_t tid, Elf *elf, const char *path, ElfFile *out);
