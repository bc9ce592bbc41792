/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <gelf.h>

#include "unwind/frame-row.h"

/* The .eh_frame of a 64-bit file that is mapped or in memory. One that is zeroed has no rows. */
typedef struct FrameTable {
	Elf *elf; /* NULL if there is no table */
	Cursor segment; /* the last that was read from */
	EhIndex index;
	Buffer functions; /* in place of an index that the file lacks */
} FrameTable;

/* It borrows the handle. */
void frame_table_init(FrameTable *t, Elf *elf);
void frame_table_clear(FrameTable *t);

/* For an address as the file has it. The row refers to the file's bytes. */
bool frame_table_find(FrameTable *t, uint64_t address, FrameRow *out);
