/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/elffile.h"

/* Goes through the symbols of an ELF file that name code and have a size. */
typedef struct Functions {
	Elf *elf;
	Elf_Data *data;
	size_t strings;
	int next;

	/* The current one. */
	GElf_Sym symbol;
	const char *name;
	bool global;
} Functions;

Functions functions_of(Elf *elf);
bool functions_next(Functions *f);
