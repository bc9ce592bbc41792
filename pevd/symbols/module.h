/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <gelf.h>

#include "symbols/symtab.h"

/* A module's functions, by their offset in its text or in its init text. */
typedef struct ModuleText {
	Symtab symbols;
	uint64_t size;
	bool open_ended; /* the kernel adds an unknown amount after `size` */
} ModuleText;

typedef struct Module {
	ModuleText core, init;
} Module;

/* Fills a zeroed Module, and fails only for want of memory. */
int module_load(Module *m, Elf *elf, const char *name);
void module_clear(Module *m);

/* Whether the kernel, which gave the text `size` bytes or 0 for unknown, can have laid it out so. */
bool module_text_fits(const ModuleText *text, uint64_t size);

/* Where the text of the module is, if it is loaded now and has this build ID; or else 0. */
uint64_t module_loaded_at(const char *name, const char *identity);
