/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/elffile.h"

/* As identity_open(), for the file that a process has mapped from this path, wherever it is now. */
int sampled_file_open(const char *pid, const char *identity, const char *path, ElfFile *out);
