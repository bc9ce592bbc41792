/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/elffile.h"

/*
 * Opens the ELF file that is packed in .gnu_debugdata, whose .symtab has the functions that .dynsym
 * lacks. Returns -ENOENT if there is no such section. Any other refusal is logged under `path`.
 */
int mini_debug_open(const ElfFile *file, const char *path, ElfFile *out);
