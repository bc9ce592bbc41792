/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/rule.h"

#define LINK_REGISTER (REG_FP + 1)

typedef enum Fate {
	FATE_UNKNOWN,
	FATE_UNDEFINED,
	FATE_KEPT,
	FATE_TERM,
} Fate;

_Static_assert(N_REGISTERS <= N_COLUMNS, "a row has a column for each register");

static Fate read_register(const FrameRow *row, int number, uint64_t address, Term *out)
{
	const Column *column = &row->columns.registers[number];

	if (column->kind == COLUMN_UNSAID && number == REG_SP) {
		*out = (Term){ .base = BASE_CFA };
		return FATE_TERM;
	}
	if (column->kind == COLUMN_UNSAID || column->kind == COLUMN_SAME)
		return FATE_KEPT;
	if (column->kind == COLUMN_UNDEFINED)
		return FATE_UNDEFINED;

	return term_from_column(row, column, address, out) ? FATE_TERM : FATE_UNKNOWN;
}

static void add_term(Rule *rule, int target, Term term)
{
	term.target = target;
	rule->terms[rule->n_terms++] = term;
}

/*
 * glibc's table for its resolver on arm64 leaves out the 16 bytes that the PLT has pushed. The return
 * address is among them, so it shows.
 */
static bool is_above_frame(const Term *address)
{
	return MACHINE == EM_AARCH64 && address->base == BASE_CFA && address->loads &&
	       address->offset == 8;
}

static RuleKind read_row(const FrameRow *row, uint64_t address, Rule *rule)
{
	bool is_signal = row->cie.is_signal;
	uint64_t column = row->cie.return_column;
	Term term = { .base = column };
	Fate fate = column < N_REGISTERS ? read_register(row, (int)column, address, &term) :
					   FATE_UNKNOWN;

	if (fate == FATE_UNDEFINED)
		return RULE_ENTRY;
	if (fate == FATE_UNKNOWN || (fate == FATE_KEPT && column == REG_PC) ||
	    !term_from_column(row, &row->columns.cfa, address, &rule->cfa))
		return RULE_NONE;

	add_term(rule, REG_PC, term);

	/* It is the CFA, except in the likes of longjmp() and setcontext(). */
	if (!is_signal && read_register(row, REG_SP, address, &term) == FATE_TERM &&
	    (term.base != BASE_CFA || term.offset != 0 || term.loads))
		add_term(rule, REG_SP, term);
	else if (!is_signal && is_above_frame(rule->terms))
		add_term(rule, REG_SP, (Term){ .base = BASE_CFA, .offset = 16 });

	for (uint64_t left = is_signal ? ALL_REGISTERS & ~REGISTER_BIT(REG_PC) : FOLLOWED_REGISTERS;
	     left; left &= left - 1) {
		int number = __builtin_ctzll(left);

		fate = read_register(row, number, address, &term);
		if (fate == FATE_TERM)
			add_term(rule, number, term);
		else if (!is_signal && fate == FATE_KEPT)
			rule->kept |= REGISTER_BIT(number);
	}

	return is_signal ? RULE_SIGNAL : RULE_CALL;
}

static void begin(Rule *rule, RuleKind kind)
{
	memset(rule, 0, offsetof(Rule, terms));
	rule->kind = kind;
}

static bool is_saved_at(const Rule *rule, int target, int64_t offset)
{
	for (const Term *term = rule->terms; term < rule->terms + rule->n_terms; term++)
		if (term->target == target)
			return term->base == BASE_CFA && term->loads && term->offset == offset &&
			       term->addend == 0;

	return false;
}

static bool has_frame_pointer(const Rule *rule)
{
	return rule->kind == RULE_CALL && rule->cfa.base == REG_FP && !rule->cfa.loads &&
	       is_saved_at(rule, REG_FP, -(int64_t)rule->cfa.offset) &&
	       is_saved_at(rule, REG_PC, 8 - (int64_t)rule->cfa.offset);
}

static bool is_plain(const Rule *rule)
{
	for (const Term *term = rule->terms; term < rule->terms + rule->n_terms; term++)
		if (term->base != BASE_CFA || !term->loads || term->addend != 0 ||
		    term->target == REG_SP)
			return false;

	return rule->kind == RULE_CALL && !rule->cfa.loads && rule->cfa.base != BASE_CFA;
}

void rule_from_table(FrameTable *table, uint64_t address, Rule *out)
{
	FrameRow row;

	begin(out, RULE_NONE);
	if (table && frame_table_find(table, address, &row))
		out->kind = read_row(&row, address, out);
	out->is_plain = is_plain(out);
	out->has_frame_pointer = has_frame_pointer(out);
}

/* On arm64 a signal handler returns into the vDSO, whose tables leave that code out. */
bool rule_from_vdso(const uint8_t *image, size_t size, uint64_t offset, Rule *out)
{
	/* mov x8, #__NR_rt_sigreturn; svc #0 */
	static const uint8_t code[] = { 0x68, 0x11, 0x80, 0xd2, 0x01, 0x00, 0x00, 0xd4 };
	/* Past the siginfo, the start of the ucontext, and the address of the fault. */
	const int32_t saved = 128 + 176 + 8;
	uint64_t at = (offset + 1) & ~UINT64_C(3);

	if (MACHINE != EM_AARCH64 || at + sizeof(code) > size ||
	    memcmp(image + at, code, sizeof(code)) != 0)
		return false;

	begin(out, RULE_SIGNAL);
	out->cfa.base = REG_SP;
	for (int i = 0; i < N_REGISTERS; i++)
		add_term(out, i, (Term){ .offset = saved + 8 * i, .base = REG_SP, .loads = true });
	return true;
}

/*
 * One table cannot be right for both threads that come out of clone(). glibc has none there on x86-64,
 * and on arm64 the parent's. The code tests the result, and then the parent returns.
 */
bool rule_from_clone(const uint8_t *image, size_t size, uint64_t offset, Rule *out)
{
#if MACHINE == EM_AARCH64
	/* svc #0; cmp x0, #0; b.eq thread; b.lt error; ret */
	static const uint8_t code[] = "\x01\x00\x00\xd4\x1f\x00\x00\xf1??\x00\x54"
				      "??\x00\x54\xc0\x03\x5f\xd6";
	static const uint8_t starts[] = { 4, 8 };
	const Term cfa = { .base = REG_SP }, address = { .base = LINK_REGISTER };
#else
	/* syscall; test %rax, %rax; jl error; jz thread; ret */
	static const uint8_t code[] = "\x0f\x05\x48\x85\xc0\x7c?\x74\x01\xc3";
	static const uint8_t starts[] = { 0, 2, 5, 7, 9 };
	const Term cfa = { .base = REG_SP, .offset = 8 };
	const Term address = { .base = REG_SP, .loads = true };
#endif
	const size_t length = sizeof(code) - 1;

	for (size_t i = 0; i < sizeof(starts) && size >= length; i++) {
		uint64_t at = offset - starts[i];
		size_t n = 0;

		while (at <= size - length && n < length &&
		       (code[n] == '?' || code[n] == image[at + n]))
			n++;
		if (n < length)
			continue;

		begin(out, RULE_CLONE);
		out->kept = FOLLOWED_REGISTERS;
		out->cfa = cfa;
		add_term(out, REG_PC, address);
		return true;
	}

	return false;
}

void rule_of_leaf(int32_t size, Rule *out)
{
	begin(out, RULE_CALL);
	out->kept = FOLLOWED_REGISTERS;
	out->cfa = (Term){ .base = REG_SP, .offset = size };
	add_term(out, REG_PC, (Term){ .base = LINK_REGISTER });
}
