/* SPDX-License-Identifier: GPL-2.0 */
#include "unwind/machine.h"

#if MACHINE == EM_X86_64
/* Where each register is in perf's order, and in a struct pt_regs. */
static const uint8_t perf_numbers[] = { 0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8 };
static const uint8_t bpf_words[] = { 10, 12, 11, 5, 13, 14, 4, 19, 9, 8, 7, 6, 3, 2, 1, 0, 16 };

#define PERF_NUMBER(number) perf_numbers[number]
#define BPF_WORD(number) bpf_words[number]
#define N_BPF_WORDS 21
#else
#define PERF_NUMBER(number) (number)
#define BPF_WORD(number) (number)
#define N_BPF_WORDS 34
#endif

typedef struct Layout {
	uint64_t mask;
	size_t n_words;
	uint8_t words[N_REGISTERS];
} Layout;

static Layout layout_of(uint64_t mask)
{
	Layout layout = { mask, mask ? (size_t)__builtin_popcountll(mask) : N_BPF_WORDS, {} };

	for (int i = 0; i < N_REGISTERS; i++) {
		uint64_t bit = REGISTER_BIT(PERF_NUMBER(i));

		if (mask && !(mask & bit))
			layout.n_words = SIZE_MAX;
		layout.words[i] = mask ? __builtin_popcountll(mask & (bit - 1)) : BPF_WORD(i);
	}

	return layout;
}

size_t machine_read_registers(uint64_t mask, const uint64_t *words, size_t n_words,
			      uint64_t out[N_REGISTERS])
{
	/* BPF's and the kernel's, which do not change. */
	static Layout layouts[2];
	Layout *layout = &layouts[mask != 0];

	if (layout->n_words == 0 || layout->mask != mask)
		*layout = layout_of(mask);
	if (n_words < layout->n_words)
		return 0;

	for (int i = 0; i < N_REGISTERS; i++)
		out[i] = words[layout->words[i]];
	return layout->n_words;
}
