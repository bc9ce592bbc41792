/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/term.h"

#include <dwarf.h>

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

static bool run(Machine *m, const Dwarf_Op *op)
{
	switch (op->atom) {
	case DW_OP_call_frame_cfa:
		return push(m, BASE_CFA, 0);
	case DW_OP_lit0 ... DW_OP_lit31:
		return push(m, NO_BASE, op->atom - DW_OP_lit0);
	case DW_OP_const1u ... DW_OP_consts:
		return push(m, NO_BASE, op->number);
	case DW_OP_breg0 ... DW_OP_breg31:
		return push_register(m, op->atom - DW_OP_breg0, op->number);
	case DW_OP_bregx:
		return push_register(m, op->number, op->number2);
	case DW_OP_deref:
		return load(m);
	case DW_OP_plus_uconst:
		return push(m, NO_BASE, op->number) && combine(m, DW_OP_plus);
	case DW_OP_plus:
	case DW_OP_minus:
	case DW_OP_and:
	case DW_OP_ge:
	case DW_OP_shl:
		return combine(m, op->atom);
	default:
		return false;
	}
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

bool term_from_expression(const Dwarf_Op *ops, size_t n, bool is_location, uint64_t pc, Term *out)
{
	Machine m;

	m.n = 0;
	m.pc = pc;
	if (n == 0 || n > MAX_OPS)
		return false;
	/* Nearly all are one of these two. */
	if (n == 1 && ops[0].atom == DW_OP_bregx && !is_location)
		return push_register(&m, ops[0].number, ops[0].number2) && finish(&m, out);
	if (n == 2 && ops[0].atom == DW_OP_call_frame_cfa && ops[1].atom == DW_OP_plus_uconst)
		return push(&m, BASE_CFA, ops[1].number) && (!is_location || load(&m)) &&
		       finish(&m, out);

	if (n == 1 && ops[0].atom == DW_OP_regx)
		return push_register(&m, ops[0].number, 0) && finish(&m, out);

	if (ops[n - 1].atom == DW_OP_stack_value) {
		is_location = false;
		n--;
	}

	for (size_t i = 0; i < n; i++)
		if (!run(&m, &ops[i]))
			return false;

	return (!is_location || load(&m)) && finish(&m, out);
}
