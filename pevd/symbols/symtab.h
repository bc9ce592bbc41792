/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/* Named ranges, which may overlap. Start from zero, add, sort, and then look up. */
typedef struct Symtab {
	Buffer symbols, names;
} Symtab;

void symtab_clear(Symtab *t);

/* A failure is remembered for symtab_sort(). */
void symtab_add(Symtab *t, uint64_t start, uint64_t size, const char *name, bool global);
/* The same, for code of the kernel and its modules, which has symbols that name no function. */
void symtab_add_kernel(Symtab *t, uint64_t start, uint64_t size, const char *name, bool global);
int symtab_sort(Symtab *t);

/* The innermost that holds the address, by the best of its names; or NULL. */
const char *symtab_find(const Symtab *t, uint64_t address);
