/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/elffile.h"

/* Goes through the symbols of an ELF file that name code and have a size. */
typedef struct Functions {
	Elf_Data *data, *strings;
	int next;

	/* The current one. */
	GElf_Sym symbol;
	const char *name;
	bool global;
} Functions;

/* There are none in a file that is past a limit, which is logged under `path`. */
Functions functions_of(Elf *elf, const char *path);
bool functions_next(Functions *f);
