/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/term.h"

#define MAX_DEPTH 8
#define MAX_OPS 32

enum {
	NO_BASE = -1,
	/* A number of which only the place within a page is right. */
	BASE_PAGE = -2,
};

/* As a Term, in arithmetic that wraps. */
typedef struct Value {
	int base;
	bool loads;
	uint64_t offset, addend;
} Value;

typedef struct Machine {
	Value stack[MAX_DEPTH];
	size_t n;
	uint64_t pc;
} Machine;

static bool push(Machine *m, int base, uint64_t offset)
{
	if (m->n == MAX_DEPTH)
		return false;

	m->stack[m->n++] = (Value){ .base = base, .offset = offset };
	return true;
}

static bool push_register(Machine *m, uint64_t number, uint64_t offset)
{
	if (number == REG_PC)
		return push(m, BASE_PAGE, m->pc + offset);

	return number < N_REGISTERS && push(m, (int)number, offset);
}

static bool load(Machine *m)
{
	if (m->n == 0 || m->stack[m->n - 1].base < 0 || m->stack[m->n - 1].loads)
		return false;

	m->stack[m->n - 1].loads = true;
	return true;
}

/* These are what the linker's expression for a PLT is made of. */
static bool combine(Machine *m, uint8_t atom)
{
	uint64_t number;
	Value *left;

	if (m->n < 2 || m->stack[m->n - 1].base != NO_BASE)
		return false;

	number = m->stack[--m->n].offset;
	left = &m->stack[m->n - 1];
	if (atom == DW_OP_plus || atom == DW_OP_minus) {
		*(left->loads ? &left->addend : &left->offset) += atom == DW_OP_plus ? number :
										       -number;
		return true;
	}

	if (atom == DW_OP_and && left->base == BASE_PAGE && number < 4096)
		left->base = NO_BASE;
	if (left->base != NO_BASE)
		return false;

	if (atom == DW_OP_and)
		left->offset &= number;
	else if (atom == DW_OP_ge)
		left->offset = (int64_t)left->offset >= (int64_t)number;
	else
		left->offset = number < 64 ? left->offset << number : 0;
	return true;
}

/* They come in pairs, for 1, 2, 4 and 8 bytes, of which the second is signed. */
static uint64_t read_constant(Cursor *code, uint8_t atom)
{
	unsigned int n = atom - DW_OP_const1u, bits = 8U << n / 2;
	uint64_t value = cursor_unsigned(code, bits / 8), sign = (uint64_t)(n % 2) << (bits - 1);

	return (value ^ sign) - sign;
}

static bool step(Machine *m, Cursor *code)
{
	uint8_t atom = cursor_unsigned(code, 1);
	uint64_t number;

	switch (atom) {
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(m, NO_BASE, atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_const8s:
		return push(m, NO_BASE, read_constant(code, atom));
	case DW_OP_constu:
		return push(m, NO_BASE, cursor_uleb128(code));
	case DW_OP_consts:
		return push(m, NO_BASE, cursor_sleb128(code));
	case DW_OP_breg0 ... DW_OP_breg31:
	case DW_OP_bregx:
		number = atom == DW_OP_bregx ? cursor_uleb128(code) : (uint64_t)atom - DW_OP_breg0;
		return push_register(m, number, cursor_sleb128(code));
	case DW_OP_deref:
		return load(m);
	case DW_OP_plus_uconst:
		return push(m, NO_BASE, cursor_uleb128(code)) && combine(m, DW_OP_plus);
	case DW_OP_plus:
	case DW_OP_minus:
	case DW_OP_and:
	case DW_OP_ge:
	case DW_OP_shl:
		return combine(m, atom);
	default:
		return false;
	}
}

static bool run(Machine *m, Cursor code)
{
	for (int n = 0; code.in.left > 0; n++)
		if (n == MAX_OPS || !step(m, &code) || code.in.error)
			return false;

	return true;
}

static bool finish(const Machine *m, Term *out)
{
	const Value *value = m->n > 0 ? &m->stack[m->n - 1] : NULL;

	if (!value || value->base < 0 || (int64_t)value->offset != (int32_t)value->offset ||
	    (int64_t)value->addend != (int16_t)value->addend)
		return false;

	*out = (Term){
		.offset = (int32_t)value->offset,
		.addend = (int16_t)value->addend,
		.base = value->base,
		.loads = value->loads,
	};
	return true;
}

static bool evaluate(Machine *m, const FrameRow *row, const Column *column)
{
	switch (column->kind) {
	case COLUMN_AT_OFFSET:
	case COLUMN_IS_OFFSET:
		return push(m, BASE_CFA, column->offset);
	case COLUMN_IS_REGISTER:
		return push_register(m, column->number, column->offset);
	case COLUMN_AT_EXPRESSION:
	case COLUMN_IS_EXPRESSION:
		return (column == &row->columns.cfa || push(m, BASE_CFA, 0)) &&
		       run(m, frame_row_expression(row, column));
	default:
		return false;
	}
}

bool term_from_column(const FrameRow *row, const Column *column, uint64_t pc, Term *out)
{
	bool is_location = column->kind == COLUMN_AT_OFFSET || column->kind == COLUMN_AT_EXPRESSION;
	Machine m;

	m.n = 0;
	m.pc = pc;
	return evaluate(&m, row, column) && (!is_location || load(&m)) && finish(&m, out);
}
