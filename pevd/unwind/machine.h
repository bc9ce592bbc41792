/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <elf.h>

#include "base/macro.h"

/* What unwinding has to know of a processor. Registers go by their numbers in DWARF. */

#if defined(__x86_64__) && !defined(__ILP32__)
#define MACHINE EM_X86_64
enum {
	REG_FP = 6,
	REG_SP = 7,
	REG_PC = 16,
	N_REGISTERS,
};
/* Those from which a caller's frame is ever found: rbx and rbp. */
#define FOLLOWED_REGISTERS (1 << 3 | 1 << REG_FP)
#define CALL_PUSHES_ADDRESS true

#elif defined(__aarch64__)
#define MACHINE EM_AARCH64
enum {
	REG_FP = 29,
	REG_SP = 31,
	REG_PC,
	N_REGISTERS,
};
#define FOLLOWED_REGISTERS (1 << REG_FP)
#define CALL_PUSHES_ADDRESS false

#else
/* No file is of this machine, so every stack is cut at its leaf. */
#define MACHINE EM_NONE
enum {
	REG_FP,
	REG_SP,
	REG_PC,
	N_REGISTERS,
};
#define FOLLOWED_REGISTERS 0
#define CALL_PUSHES_ADDRESS false
#endif

/* Where a system call returns its result. */
#define REG_RESULT 0

#define REGISTER_BIT(number) (UINT64_C(1) << (number))
#define ALL_REGISTERS (REGISTER_BIT(N_REGISTERS) - 1)

/*
 * From the words that follow a StackCopy with this mask. Returns how many of them are registers, or 0 if
 * some are missing.
 */
size_t machine_read_registers(uint64_t mask, const uint64_t *words, size_t n_words,
			      uint64_t out[N_REGISTERS]);

/* Without the signature of pointer authentication. */
static inline uint64_t machine_plain_address(uint64_t address)
{
#if defined(__aarch64__)
	register uint64_t link __asm__("x30") = address;

	__asm__("hint #7" : "+r"(link)); /* xpaclri */
	return link;
#else
	return address;
#endif
}
