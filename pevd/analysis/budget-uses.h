/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/metrics.h"
#include "analysis/verdict.h"
#include "store/catalog.h"

/* Which budgets have held for nothing. One with a mistyped name would otherwise always pass. */
typedef struct BudgetUses {
	const Settings *settings;
	BudgetUse *uses; /* by budget */
} BudgetUses;

/* It logs why it fails. */
int budget_uses_init(BudgetUses *u, const Settings *settings);
void budget_uses_clear(BudgetUses *u);

/* Notes the boots of a comparison. */
void budget_uses_note_metrics(BudgetUses *u, const Metrics *m);

/* Whether an exact name has been in no boot so far. */
bool budget_uses_lack_a_name(const BudgetUses *u);
/* Notes the catalog's boots for as long as that is so. */
void budget_uses_search(BudgetUses *u, Catalog *catalog);

/* Lists the unused budgets in a verdict, which does not pass if a name is lacking. */
void budget_uses_report(const BudgetUses *u, Arena *arena, Verdict *v);
