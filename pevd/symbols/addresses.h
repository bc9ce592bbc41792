/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/elffile.h"
#include "symbols/symtab.h"

/*
 * A profile has few of a file's functions, so only those are taken. These work on the places that are
 * wanted: a Buffer of uint64_t, with addresses as the ELF file counts them.
 */

#define NO_ADDRESS UINT64_MAX

/* Appends the GElf_Phdr of each segment that holds code. Those of a debug file have other offsets. */
void segments_read(Elf *elf, Buffer *out);
/* The one that holds this offset of the file, or NULL. */
const GElf_Phdr *segments_find(const Buffer *segments, uint64_t file_offset);
/* NO_ADDRESS if it is not code. */
uint64_t segments_address_of(const Buffer *segments, uint64_t file_offset);

void addresses_sort(Buffer *addresses);
/* The position of one among the sorted addresses that lies in this range, or -1. */
ssize_t addresses_find(const Buffer *addresses, uint64_t start, uint64_t size);
/* Adds the file's functions that hold any of the sorted addresses. The path is for the log. */
void addresses_take_functions(Elf *elf, const char *path, const Buffer *addresses, Symtab *out);
