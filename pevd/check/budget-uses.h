/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "config/settings.h"
#include "history/catalog.h"

/* Which budgets have held for nothing. One with a mistyped name would otherwise always pass. */

typedef enum BudgetUse {
	BUDGET_NEVER, /* no boot has had it */
	BUDGET_ABSENT, /* other boots have, but those judged have no figure for it */
	BUDGET_UNAVAILABLE, /* the machine cannot measure it */
	BUDGET_USED,
} BudgetUse;

typedef struct BudgetUses {
	const Settings *settings;
	BudgetUse *uses; /* by budget */
} BudgetUses;

/* Those that can fail log why. */
int budget_uses_init(BudgetUses *u, const Settings *settings);
void budget_uses_clear(BudgetUses *u);

/* The record has its owners. */
void budget_uses_note(BudgetUses *u, const BootRecord *record, bool is_judged);

/* Whether an exact name has been in no boot so far. */
bool budget_uses_lack_a_name(const BudgetUses *u);
/* Notes the catalog's boots for as long as that is so. */
void budget_uses_search(BudgetUses *u, const Catalog *catalog);

/* Adds "unused_budgets" to a check's result, which does not pass if a name is lacking. */
int budget_uses_report(const BudgetUses *u, json_object *result);
