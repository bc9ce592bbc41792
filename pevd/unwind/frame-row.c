/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/frame-row.h"

/* Compilers need one. */
#define MAX_REMEMBERED 8
/* Three instructions have an operand in their low bits. */
#define OPERAND_MASK 0x3f

typedef struct Run {
	Cursor code;
	uint64_t location;
	const Cie *cie;
	Columns *now;
	const Columns *initial; /* NULL while the CIE's instructions run */
	size_t n_remembered;
	Columns remembered[MAX_REMEMBERED];
} Run;

static void set(Run *r, uint64_t number, Column column)
{
	if (number < N_COLUMNS)
		r->now->registers[number] = column;
}

static void restore(Run *r, uint64_t number)
{
	if (number < N_COLUMNS)
		r->now->registers[number] = r->initial ? r->initial->registers[number] : (Column){};
}

static uint64_t read_factored(Run *r, bool is_signed)
{
	uint64_t n = is_signed ? (uint64_t)cursor_sleb128(&r->code) : cursor_uleb128(&r->code);

	return n * (uint64_t)r->cie->data_factor;
}

static Column read_offset(Run *r, ColumnKind kind, bool is_signed)
{
	return (Column){ kind, .offset = read_factored(r, is_signed) };
}

static Column read_register(Run *r)
{
	uint64_t number = cursor_uleb128(&r->code);

	return (Column){ COLUMN_IS_REGISTER, MIN(number, (uint64_t)UINT32_MAX), .offset = 0 };
}

static Column read_expression(Run *r, ColumnKind kind)
{
	Reader in = cursor_block(&r->code).in;

	return (Column){ kind, in.left, .expression = in.data };
}

static bool change_register(Run *r, uint8_t op)
{
	uint64_t number = cursor_uleb128(&r->code);

	switch (op) {
	case DW_CFA_offset_extended:
	case DW_CFA_offset_extended_sf:
		set(r, number, read_offset(r, COLUMN_AT_OFFSET, op == DW_CFA_offset_extended_sf));
		return true;
	case DW_CFA_GNU_negative_offset_extended:
		set(r, number, (Column){ COLUMN_AT_OFFSET, .offset = -read_factored(r, false) });
		return true;
	case DW_CFA_val_offset:
	case DW_CFA_val_offset_sf:
		set(r, number, read_offset(r, COLUMN_IS_OFFSET, op == DW_CFA_val_offset_sf));
		return true;
	case DW_CFA_restore_extended:
		restore(r, number);
		return true;
	case DW_CFA_undefined:
		set(r, number, (Column){ .kind = COLUMN_UNDEFINED });
		return true;
	case DW_CFA_same_value:
		set(r, number, (Column){ .kind = COLUMN_SAME });
		return true;
	case DW_CFA_register:
		set(r, number, read_register(r));
		return true;
	case DW_CFA_expression:
		set(r, number, read_expression(r, COLUMN_AT_EXPRESSION));
		return true;
	case DW_CFA_val_expression:
		set(r, number, read_expression(r, COLUMN_IS_EXPRESSION));
		return true;
	default:
		return false;
	}
}

static void change_cfa(Run *r, uint8_t op)
{
	Columns *now = r->now;

	if (op == DW_CFA_def_cfa_expression)
		now->cfa = read_expression(r, COLUMN_IS_EXPRESSION);
	if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_register)
		now->cfa = read_register(r);
	if (op == DW_CFA_def_cfa || op == DW_CFA_def_cfa_offset)
		now->cfa_offset = cursor_uleb128(&r->code);
	if (op == DW_CFA_def_cfa_sf || op == DW_CFA_def_cfa_offset_sf)
		now->cfa_offset = read_factored(r, true);

	if (now->cfa.kind == COLUMN_IS_REGISTER)
		now->cfa.offset = now->cfa_offset;
}

static bool step(Run *r)
{
	uint8_t op = cursor_unsigned(&r->code, 1);

	switch (op) {
	case DW_CFA_advance_loc ... DW_CFA_advance_loc + OPERAND_MASK:
		r->location += (op & OPERAND_MASK) * r->cie->code_factor;
		return true;
	case DW_CFA_advance_loc1 ... DW_CFA_advance_loc4:
		r->location += cursor_unsigned(&r->code, 1U << (op - DW_CFA_advance_loc1)) *
			       r->cie->code_factor;
		return true;
	case DW_CFA_set_loc:
		r->location = cursor_address(&r->code, r->cie->encoding);
		return true;
	case DW_CFA_offset ... DW_CFA_offset + OPERAND_MASK:
		set(r, op & OPERAND_MASK, read_offset(r, COLUMN_AT_OFFSET, false));
		return true;
	case DW_CFA_restore ... DW_CFA_restore + OPERAND_MASK:
		restore(r, op & OPERAND_MASK);
		return true;
	case DW_CFA_def_cfa ... DW_CFA_def_cfa_expression:
	case DW_CFA_def_cfa_sf:
	case DW_CFA_def_cfa_offset_sf:
		change_cfa(r, op);
		return true;
	case DW_CFA_remember_state:
		if (r->n_remembered == MAX_REMEMBERED)
			return false;
		r->remembered[r->n_remembered++] = *r->now;
		return true;
	case DW_CFA_restore_state:
		if (r->n_remembered == 0)
			return false;
		*r->now = r->remembered[--r->n_remembered];
		return true;
	case DW_CFA_GNU_args_size:
		cursor_uleb128(&r->code);
		return true;
	/* A signature is taken off every return address, whatever the table says. */
	case DW_CFA_AARCH64_negate_ra_state:
	case DW_CFA_nop:
		return true;
	default:
		return change_register(r, op);
	}
}

static bool run_until(Run *r, Cursor code, uint64_t start, uint64_t address)
{
	r->code = code;
	r->location = start;
	r->n_remembered = 0;
	while (r->code.in.left > 0 && r->location <= address)
		if (!step(r) || r->code.in.error)
			return false;

	return !r->code.in.error;
}

bool frame_row_run(FrameRow *row, Cursor instructions, uint64_t start, uint64_t address)
{
	Columns initial = {};
	Run r;

	r.cie = &row->cie;
	r.now = &initial;
	r.initial = NULL;
	if (!run_until(&r, row->cie.instructions, 0, UINT64_MAX))
		return false;

	row->columns = initial;
	r.now = &row->columns;
	r.initial = &initial;
	return run_until(&r, instructions, start, address);
}
