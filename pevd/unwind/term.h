/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "unwind/frame-row.h"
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
 * Works one of the row's columns out as far as can be without the registers. Returns false unless it
 * comes to a Term. `pc` need only be right within its page.
 */
bool term_from_column(const FrameRow *row, const Column *column, uint64_t pc, Term *out);
