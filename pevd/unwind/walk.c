/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/walk.h"

#define WORD sizeof(uint64_t)
#define NO_GUESS UINT32_MAX

typedef struct Walk {
	Rules *rules;
	const Space *space;
	const Region *region; /* of the last frame */

	const uint8_t *bytes;
	uint64_t address, size;

	uint64_t registers[N_REGISTERS + 1]; /* with BASE_CFA */
	uint64_t known;
	bool is_exact; /* the program counter is no return address */

	uint32_t n_sure; /* the callers before the first guess, or NO_GUESS */
	uint32_t n_guesses;
	/* No guess looks below this again, or a loop of frames would cost dearly. */
	uint64_t searched;
} Walk;

/* Most calls stay within their file. */
static ALWAYS_INLINE const Region *find_region(Walk *w, uint64_t address)
{
	if (!w->region || address - w->region->start >= w->region->end - w->region->start)
		w->region = space_find(w->space, address);

	return w->region;
}

/* In the region that was found last. */
static ALWAYS_INLINE const Rule *find_rule(const Walk *w, uint64_t address)
{
	return rules_find(w->rules, w->region->object,
			  address - w->region->start + w->region->offset);
}

/* That of a 32-bit process has the same name as ours, and other code. */
static bool is_in_other_vdso(const Walk *w)
{
	return w->region->start <= UINT32_MAX && rules_is_vdso(w->rules, w->region->object);
}

static ALWAYS_INLINE bool read_word(const Walk *w, uint64_t address, uint64_t *out)
{
	if (address - w->address > w->size - WORD)
		return false;

	memcpy(out, w->bytes + (address - w->address), WORD);
	return true;
}

static ALWAYS_INLINE bool evaluate(const Walk *w, const Term *term, uint64_t *out)
{
	if (!(w->known & REGISTER_BIT(term->base)))
		return false;

	*out = w->registers[term->base] + term->offset;
	if (term->loads && !read_word(w, *out, out))
		return false;

	*out += term->addend;
	return true;
}

/*
 * In a function that realigns its stack, GCC's tables find the saved registers by the frame pointer,
 * and go on doing so after the epilogue has given them and the frame pointer back to the caller.
 */
static bool is_restored(const Walk *w, const Rule *rule, const Term *term)
{
	uint64_t sp = w->registers[REG_SP];

	return term->base == REG_FP && term->loads && term->target != REG_PC &&
	       rule->kind == RULE_CALL && w->registers[REG_FP] - sp >= w->registers[BASE_CFA] - sp;
}

/* What follow_rule() would do, in a third of the instructions. */
static ALWAYS_INLINE bool follow_plain_rule(Walk *w, const Rule *rule)
{
	uint64_t cfa = w->registers[rule->cfa.base] + rule->cfa.offset;
	uint64_t known = (w->known & rule->kept) | REGISTER_BIT(REG_SP);

	if (!(w->known & REGISTER_BIT(rule->cfa.base)) || cfa < w->registers[REG_SP] + !w->is_exact)
		return false;

	for (const Term *term = rule->terms, *end = term + rule->n_terms; term < end; term++)
		if (read_word(w, cfa + term->offset, &w->registers[term->target]))
			known |= REGISTER_BIT(term->target);

	w->registers[REG_SP] = cfa;
	w->registers[REG_PC] = machine_plain_address(w->registers[REG_PC]);
	w->known = known;
	w->is_exact = false;
	return known & REGISTER_BIT(REG_PC);
}

static bool follow_rule(Walk *w, const Rule *rule)
{
	uint64_t values[N_REGISTERS], known = (w->known & rule->kept) | REGISTER_BIT(REG_SP), cfa;

	if (!evaluate(w, &rule->cfa, &cfa))
		return false;
	/* Only a function that has called no other can do without a frame. */
	if (rule->kind == RULE_CALL && cfa < w->registers[REG_SP] + !w->is_exact)
		return false;

	w->registers[BASE_CFA] = cfa;
	w->known |= REGISTER_BIT(BASE_CFA);
	for (uint32_t i = 0; i < rule->n_terms; i++) {
		const Term *term = &rule->terms[i];

		if (w->is_exact && is_restored(w, rule, term)) {
			values[i] = w->registers[term->target];
			known |= w->known & REGISTER_BIT(term->target);
		} else if (evaluate(w, term, &values[i])) {
			known |= REGISTER_BIT(term->target);
		} else {
			values[i] = 0;
		}
	}

	w->registers[REG_SP] = cfa;
	for (uint32_t i = 0; i < rule->n_terms; i++)
		w->registers[rule->terms[i].target] = values[i];

	w->registers[REG_PC] = machine_plain_address(w->registers[REG_PC]);
	w->known = known;
	w->is_exact = rule->kind == RULE_SIGNAL;
	return known & REGISTER_BIT(REG_PC);
}

/*
 * For code without a table, such as a JIT's. Every frame holds a return address, so if no
 * address of code lies between the stack pointer and the frame pointer, no caller is passed over. It
 * may still be no frame pointer at all, which only the end of the walk can show.
 */
static bool guess_frame(Walk *w)
{
	uint64_t fp = w->registers[REG_FP], sp = w->registers[REG_SP], word;

	if (!CALL_PUSHES_ADDRESS || !(w->known & REGISTER_BIT(REG_FP)) || fp < sp ||
	    sp < w->searched || fp % WORD != 0 || !read_word(w, fp, &w->registers[REG_FP]) ||
	    !read_word(w, fp + WORD, &w->registers[REG_PC]))
		return false;

	for (uint64_t at = sp; at <= fp; at += WORD)
		if (!read_word(w, at, &word) || space_find(w->space, word))
			return false;

	w->registers[REG_SP] = w->searched = fp + 2 * WORD;
	w->known = REGISTER_BIT(REG_FP) | REGISTER_BIT(REG_SP) | REGISTER_BIT(REG_PC);
	w->is_exact = false;
	return true;
}

/* Returns false if it cannot go on. `n` callers have been found. */
static bool step(Walk *w, const Rule *rule, uint32_t n)
{
	if (rule->is_plain)
		return follow_plain_rule(w, rule);
	if (rule->kind != RULE_NONE)
		return follow_rule(w, rule);

	/* The code may be another file's. */
	if (w->region->is_open_ended)
		return false;

	/* A chain of frame pointers ends in a null one. */
	if (w->n_guesses >= 2 && w->known & REGISTER_BIT(REG_FP) && w->registers[REG_FP] == 0) {
		w->n_sure = NO_GUESS;
		return false;
	}

	w->n_sure = MIN(w->n_sure, n);
	w->n_guesses++;
	return guess_frame(w);
}

static void walk(Walk *w, Unwound *out)
{
	uint32_t n = 0;

	if (!find_region(w, w->registers[REG_PC]) || is_in_other_vdso(w))
		return;

	for (uint64_t address = w->registers[REG_PC];;) {
		const Rule *rule = find_rule(w, address);

		if (rule->kind == RULE_CLONE && !(w->known & REGISTER_BIT(REG_RESULT)))
			break;
		if (rule->kind == RULE_ENTRY ||
		    (rule->kind == RULE_CLONE && w->registers[REG_RESULT] == 0)) {
			out->result = (UnwindResult){ n, true };
			return;
		}

		/* The kernel has made it look as if the trampoline had called the handler. */
		if (rule->kind == RULE_SIGNAL && n > 0 && !w->is_exact)
			out->callers[n - 1]++;
		if (n == UNWIND_MAX_CALLERS || !step(w, rule, n))
			break;

		/* Some table was wrong or some guess, and there is no telling which. */
		address = w->registers[REG_PC] - !w->is_exact;
		if (!find_region(w, address)) {
			n = w->n_sure == NO_GUESS ? 0 : n;
			break;
		}

		out->callers[n++] = address + 1;
	}

	out->result.n_callers = MIN(n, w->n_sure);
}

bool walk_copy(Rules *rules, const Space *space, const StackCopy *copy, uint64_t leaf, Unwound *out)
{
	const uint64_t *words = (const uint64_t *)(copy + 1);
	size_t size = offsetof(StackCopy, key) + copy->size - sizeof(*copy), n;
	Walk w;

	n = machine_read_registers(copy->registers_mask, words, size / WORD, w.registers);
	if (n == 0 || size < (n + 1) * WORD || w.registers[REG_PC] != leaf)
		return false;

	w.rules = rules;
	w.space = space;
	w.region = NULL;
	w.bytes = (const uint8_t *)(words + n);
	w.address = copy->address;
	w.size = size - n * WORD;
	w.known = ALL_REGISTERS;
	w.is_exact = true;
	w.n_sure = NO_GUESS;
	w.n_guesses = 0;
	w.searched = 0;

	out->result = (UnwindResult){};
	walk(&w, out);
	return true;
}

void walk_chain(Rules *rules, const Space *space, const uint64_t *chain, size_t n, Unwound *out)
{
	Walk w = { .rules = rules, .space = space };

	out->result = (UnwindResult){};
	for (size_t i = 0; i < MIN(n, UNWIND_MAX_CALLERS + 1); i++) {
		uint64_t address = chain[i] - (i > 0);
		const Rule *rule;

		if (!find_region(&w, address) || is_in_other_vdso(&w))
			return;
		if (i > 0)
			out->callers[out->result.n_callers++] = chain[i];

		rule = find_rule(&w, address);
		out->result.is_whole = rule->kind == RULE_ENTRY;
		if (!rule->has_frame_pointer)
			return;
	}
}
