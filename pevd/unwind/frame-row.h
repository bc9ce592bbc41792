/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "symbols/eh-entry.h"

/* What a function's call frame instructions say at one address, as in section 6.4 of DWARF 5. */

/* The general registers of x86-64 and of arm64. */
#define N_COLUMNS 33

/* How a register of the caller is found, or the CFA. */
typedef enum ColumnKind {
	COLUMN_UNSAID,
	COLUMN_SAME,
	COLUMN_UNDEFINED,
	COLUMN_AT_OFFSET, /* from the CFA */
	COLUMN_IS_OFFSET,
	COLUMN_IS_REGISTER, /* plus the offset */
	COLUMN_AT_EXPRESSION,
	COLUMN_IS_EXPRESSION,
} ColumnKind;

typedef struct Column {
	ColumnKind kind;
	uint32_t number; /* of the register, or of the expression's bytes */
	union {
		uint64_t offset;
		const uint8_t *expression;
	};
} Column;

typedef struct Columns {
	Column cfa, registers[N_COLUMNS];
	uint64_t cfa_offset; /* hand-written tables rely on it to outlast an expression */
} Columns;

typedef struct FrameRow {
	Cie cie;
	Columns columns;
} FrameRow;

/*
 * Fills in the columns of a row that has its CIE. The instructions are an FDE's, whose function begins
 * at `start`. Returns false if they are malformed.
 */
bool frame_row_run(FrameRow *row, Cursor instructions, uint64_t start, uint64_t address);

static inline Cursor frame_row_expression(const FrameRow *row, const Column *column)
{
	return (Cursor){ reader_of(column->expression, column->number),
			 .ident = row->cie.instructions.ident };
}
