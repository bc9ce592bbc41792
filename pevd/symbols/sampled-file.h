/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/elffile.h"

/* As identity_open(), for the file that a process has mapped from this path, wherever it is now. */
int sampled_file_open(const char *pid, const char *identity, const char *path, ElfFile *out);
/* The same, but it looks only where this thread does: below its root, and among its mappings. */
int sampled_file_open_for(uint32_t tid, const char *identity, const char *path, ElfFile *out);
