/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/pool.h"
#include "symbols/elffile.h"

/* Add the path of every module that is installed for that release, or with NULL the running one. */
int module_files_list(const char *release, Pool *paths);

/* Open the one with this name and build ID, compressed or not. Returns -ENOENT if there is none. */
int module_file_open(const Pool *paths, const char *name, const char *identity, ElfFile *out);
