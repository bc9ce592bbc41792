/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <elfutils/libdw.h>

#include "unwind/machine.h"

/* As a Term's base: the canonical frame address, which is the caller's stack pointer. */
#define BASE_CFA N_REGISTERS

/* A register plus an offset; or with `loads`, the word at that address plus `addend`. */
typedef struct Term {
	int32_t offset;
	int16_t addend;
	uint8_t base : 7, loads : 1;
	uint8_t target; /* the caller's register that has this value */
} Term;

/*
 * Work a DWARF expression out as far as can be without the registers. Returns false unless it comes to
 * a Term. With `is_location` the expression says where the value is. `pc` need only be right within its
 * page.
 */
bool term_from_expression(const Dwarf_Op *ops, size_t n, bool is_location, uint64_t pc, Term *out);
