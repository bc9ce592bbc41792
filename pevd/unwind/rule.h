/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "unwind/frame-table.h"
#include "unwind/term.h"

typedef enum RuleKind {
	RULE_NONE, /* nothing says how this code's frame is laid out */
	RULE_ENTRY, /* a thread begins here, and has no caller */
	RULE_CALL,
	RULE_SIGNAL, /* the caller was interrupted, and is at no return address */
	RULE_CLONE, /* a new thread begins here, and the one that made it returns */
} RuleKind;

/* How to get from the registers at one address to those of the caller. It is stored up to its last term. */
typedef struct Rule {
	uint64_t kept; /* the registers that are still the caller's */
	uint16_t kind;
	/* Each term is a word near the CFA, which is a register plus an offset. */
	bool is_plain;
	/* The frame begins with the caller's frame pointer, and the frame pointer points at that. */
	bool has_frame_pointer;
	uint32_t n_terms;
	Term cfa;
	Term terms[N_REGISTERS];
} Rule;

static inline size_t rule_size(const Rule *rule)
{
	return offsetof(Rule, terms) + rule->n_terms * sizeof(Term);
}

/* For an address as the file has it. */
void rule_from_table(FrameTable *table, uint64_t address, Rule *out);
/* For what the vDSO has at this offset, if that is code that needs no table. Returns whether it is. */
bool rule_from_vdso(const uint8_t *image, size_t size, uint64_t offset, Rule *out);
/* Likewise for what a file has there, if that is the system call of clone(). */
bool rule_from_clone(const uint8_t *image, size_t size, uint64_t offset, Rule *out);
/* For arm64 code that has moved the stack pointer by `size`, and left the link register alone. */
void rule_of_leaf(int32_t size, Rule *out);
