/* SPDX-License-Identifier: GPL-2.0 */
/* The input is an ELF file. Rules are read all over its code, and made-up stacks are walked by them. */
#include "unwind/walk.h"
#include "unwinding.h"

#define MAX_PLACES 64
#define N_WORDS 128
#define CODE UINT64_C(0x7f0000000000)
#define STACK UINT64_C(0x7ffe00000000)

static size_t choose_offsets(Elf *elf, uint64_t out[MAX_PLACES])
{
	GElf_Phdr segment;
	GElf_Ehdr header;
	size_t n = 0;

	require(gelf_getehdr(elf, &header));
	out[n++] = 0;
	for (uint64_t i = 0; i < MAX_PLACES / 2; i++)
		out[n++] = header.e_entry + 5 * i;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		for (int k = 0; k < MAX_PLACES / 2 && n < MAX_PLACES; k++)
			if (segment.p_type == PT_LOAD && segment.p_flags & PF_X)
				out[n++] =
					segment.p_offset + segment.p_filesz / (MAX_PLACES / 2) * k;

	return n;
}

static void require_sound(const Rule *rule)
{
	uint64_t targets = 0;

	require(rule->kind <= RULE_SIGNAL && rule->n_terms <= N_REGISTERS);
	if (rule->kind != RULE_CALL && rule->kind != RULE_SIGNAL)
		return;

	for (const Term *term = rule->terms; term < rule->terms + rule->n_terms; term++) {
		require(term->base <= BASE_CFA && term->target < N_REGISTERS);
		require(!(targets & REGISTER_BIT(term->target)));
		targets |= REGISTER_BIT(term->target);
	}

	require(rule->cfa.base <= BASE_CFA && targets & REGISTER_BIT(REG_PC));
	require(!(targets & rule->kept));
}

static void walk_from(Rules *rules, const uint64_t *offsets, size_t n, size_t leaf)
{
	static const Region region = { .start = CODE, .end = CODE + (1 << 20) };
	const Space space = { .regions = { .data = (uint8_t *)&region, .size = sizeof(region) } };
	struct {
		StackCopy header;
		uint64_t words[N_WORDS];
	} copy = { { .size = sizeof(copy) - offsetof(StackCopy, key), .address = STACK }, {} };
	uint64_t registers[N_REGISTERS], chain[MAX_PLACES];
	Unwound unwound;

	/* With each word its own position, this tells where the registers are. */
	for (size_t i = 0; i < N_WORDS; i++)
		copy.words[i] = i;
	require(machine_read_registers(0, copy.words, N_WORDS, registers) > 0);

	for (size_t i = 0; i < N_WORDS; i++)
		copy.words[i] = i % 2 == 0 ? CODE + offsets[(leaf + i) % n] + 1 :
					     STACK + 8 * (i - 1);
	for (size_t i = 0; i < n; i++)
		chain[i] = CODE + offsets[(leaf + i) % n];
	copy.words[registers[REG_PC]] = chain[0];
	copy.words[registers[REG_SP]] = STACK + 8 * (leaf % 2);
	copy.words[registers[REG_FP]] = STACK + 16 * (leaf % 3);

	require(walk_copy(rules, &space, &copy.header, chain[0], &unwound));
	require_callers(&unwound.result, unwound.callers, &region, 1);
	walk_chain(rules, &space, chain, n, &unwound);
	require_callers(&unwound.result, unwound.callers, &region, 1);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	static const char key[] = "aa /" CODE_FILE;
	CLEANUP(freep) char *image = malloc(size + 1);
	CLEANUP(code_file_close) CodeFile file = {};
	CLEANUP(rules_clear) Rules rules;
	uint64_t offsets[MAX_PLACES];
	UnwindProgress progress = {};
	size_t n, n_calls = 0;

	require(image);
	rules_init(&rules, &progress);
	elf_version(EV_CURRENT);
	code_file_adopt(&file, elf_memory(memcpy(image, data, size), size));
	if (!file.elf) {
		require(may_refuse());
		return 0;
	}

	n = choose_offsets(file.elf, offsets);
	for (size_t i = 0; i < n; i++) {
		Rule rule;

		code_file_find_rule(&file, offsets[i], &rule);
		require_sound(&rule);
		n_calls += rule.kind == RULE_CALL;
	}
	require(n_calls > 0 || may_refuse());

	put_file(CODE_FILE, data, size);
	require(rules_begin(&rules, reader_of(key, sizeof(key))) == 0);
	for (size_t i = 0; i < n; i++)
		walk_from(&rules, offsets, n, i);

	require(progress.file == UNWIND_NO_FILE);
	return 0;
}
