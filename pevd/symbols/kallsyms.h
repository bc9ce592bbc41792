/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/symtab.h"

/* The running kernel's symbols, as of one reading. */
typedef struct Kallsyms Kallsyms;

/* Where kptr_restrict hides the addresses, this succeeds and nothing has a name. */
int kallsyms_load(const char *path, Kallsyms **out);
Kallsyms *kallsyms_free(Kallsyms *k);
DEFINE_CLEANUP(Kallsyms *, kallsyms_free)

/*
 * NULL outside the core kernel's text and init text. Modules and BPF programs come and go, so
 * what lies at their addresses now says nothing of an earlier sample.
 */
const char *kallsyms_name(const Kallsyms *k, uint64_t address);

/* Add a loaded module's functions to `out`, by their offset in its text. */
void kallsyms_add_module(const Kallsyms *k, const char *module, uint64_t base, uint64_t size,
			 Symtab *out);
