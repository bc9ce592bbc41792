/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "unwind/rule.h"

/*
 * Go's code is in no .eh_frame. Its runtime unwinds by a table of its own, which says how far each
 * instruction's stack pointer is from where it was at the function's start. This reads that of Go 1.18
 * and later.
 */
typedef struct GoTable {
	Reader names, steps, functions;
	uint64_t n_functions; /* 0 if there is no table */
	uint64_t text; /* from where the functions' addresses count */
	uint8_t quantum; /* the unit of their sizes */
	uint8_t flags_offset;
} GoTable;

/* `bytes` is the section .gopclntab, and must outlast the result. The rest is of the section .text. */
GoTable go_table_of(Reader bytes, uint64_t text, uint64_t text_size);
/* Returns whether it knows the caller of the code at this address. */
bool go_table_find_rule(const GoTable *table, uint64_t address, Rule *out);
