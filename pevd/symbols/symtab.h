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

/* The name of the function that such a symbol stands for, or NULL if it only marks a place. */
const char *symtab_kernel_function(const char *name);

/* Of a sorted one, and into a zeroed one. */
void symtab_encode(const Symtab *t, Buffer *out);
int symtab_decode(Symtab *t, Reader *in);

/* The innermost that holds the address, by the best of its names; or NULL. */
const char *symtab_find(const Symtab *t, uint64_t address);
/* Whether any that holds the address has this name. */
bool symtab_has(const Symtab *t, uint64_t address, const char *name);
