/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "symbols/elffile.h"

/* The parts of a file that its kept copy holds. */

typedef struct Range {
	uint64_t offset, size;
} Range;

/* Fills an empty buffer with Ranges, in order. */
int ranges_find(Elf *elf, bool with_unwind_tables, Buffer *ranges);

/* Their bytes, and the most that they take in whole pages; or any number beyond the store's size. */
uint64_t ranges_size(const Buffer *ranges);
uint64_t ranges_most_room(const Buffer *ranges);
