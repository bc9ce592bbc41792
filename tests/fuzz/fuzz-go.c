/* SPDX-License-Identifier: GPL-2.0 */
/* The input is the section .gopclntab of a Go program. Rules are read all over its code. */
#include "fuzz.h"
#include "unwind/go-table.h"

#define N_PLACES 256

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	GoTable table = go_table_of(reader_of(data, size), 0, 0);
	size_t n_calls = 0;

	for (uint64_t i = 0; i < N_PLACES; i++) {
		Rule rule;

		if (!go_table_find_rule(&table, table.text + i * i * 5, &rule) ||
		    rule.kind == RULE_ENTRY)
			continue;

		require(rule.n_terms == 1 && rule.terms[0].target == REG_PC);
		require(rule.cfa.base == REG_SP && rule.cfa.offset >= 0);
		n_calls++;
	}

	require(n_calls > N_PLACES / 2 || may_refuse());
	return 0;
}
