/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/eh-entry.h"
#include "symbols/elffile.h"

/*
 * Finds the function that holds each of the addresses, which are the file's own, and in ascending
 * order. Where a file has no tables, or damaged ones, it finds none. It fails only for want of memory.
 */
int eh_frame_find(const ElfFile *file, const uint64_t *addresses, size_t n, CodeRange *out);
