/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/elffile.h"
#include "symbols/symtab.h"

/* Adds what one ELF file's own table says to `out`. */
typedef void SymbolReader(Elf *elf, const char *path, const Buffer *addresses, Symtab *out);

/*
 * Fills a zeroed Symtab, and sorts it, from all that holds the symbols of a sampled file: the file, its
 * debug file, its MiniDebugInfo, and the kept files that share its build ID. It is good only for
 * `addresses`, a sorted array of uint64_t, and has no name for one on which those files disagree.
 * Fails only for want of memory.
 */
int file_symbols_read(const ElfFile *file, const char *path, const char *identity,
		      const Buffer *addresses, SymbolReader *reader, Symtab *out);
