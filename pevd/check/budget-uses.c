/* SPDX-License-Identifier: GPL-2.0 */
#include "check/budget-uses.h"

#include "base/log.h"
#include "base/text.h"
#include "config/parameters.h"
#include "history/skim.h"

int budget_uses_init(BudgetUses *u, const Settings *settings)
{
	*u = (BudgetUses){ settings, calloc(settings->n_budgets + 1, sizeof(*u->uses)) };

	return u->uses ? 0 : log_error(-ENOMEM, "Out of memory.");
}

void budget_uses_clear(BudgetUses *u)
{
	free(u->uses);
}

static BudgetUse use_in_list(const Budget *budget, json_object *list, const char *key)
{
	BudgetUse use = BUDGET_NEVER;

	for (size_t i = 0; i < json_length(list) && use != BUDGET_USED; i++) {
		json_object *item = json_at(list, i);

		if (budget->kind == BUDGET_INITCALL && json_get(item, "module"))
			continue;
		if (json_get(item, key) && budget_matches(budget, json_string(item, key)))
			use = json_get(item, "start_ns") ? BUDGET_USED : BUDGET_ABSENT;
	}

	return use;
}

static BudgetUse use_of_count(const char *event, const BootRecord *record)
{
	if (!json_get(json_get(record->json, "events"), event))
		return json_get(json_get(record->json, "unavailable"), event) ||
				       parameter_find_default(event) ?
			       BUDGET_UNAVAILABLE :
			       BUDGET_NEVER;

	if (boot_record_count(record, event, PHASE_RANGE_ALL) < 0 ||
	    share_is_partial(boot_record_share(record, event, PHASE_RANGE_ALL)))
		return BUDGET_ABSENT;

	return BUDGET_USED;
}

static BudgetUse use_in(const Budget *budget, const BootRecord *record)
{
	json_object *initcalls = json_get(record->json, "initcalls");
	json_object *units = json_get(record->json, "units");
	BudgetUse use;

	switch (budget->kind) {
	case BUDGET_PHASE:
		use = use_in_list(budget, json_get(record->json, "phases"), "name");
		return streq(budget->pattern, "boot") ? BUDGET_USED : MAX(use, BUDGET_ABSENT);
	case BUDGET_INITCALL:
		if (json_length(initcalls) == 0 ||
		    json_get(json_get(record->json, "unavailable"), "builtin_initcalls"))
			return BUDGET_UNAVAILABLE;
		return use_in_list(budget, initcalls, "name");
	case BUDGET_MODULE:
		if (!json_get(json_get(record->json, "events"), "module_load") &&
		    json_length(initcalls) == 0)
			return BUDGET_UNAVAILABLE;
		return use_in_list(budget, initcalls, "module") ?:
			       use_in_list(budget, json_get(record->json, "modules"), "name");
	case BUDGET_UNIT:
		return json_length(units) > 0 ? use_in_list(budget, units, "name") :
						BUDGET_UNAVAILABLE;
	default:
		return use_of_count(budget->pattern, record);
	}
}

void budget_uses_note(BudgetUses *u, const BootRecord *record, bool is_judged)
{
	for (size_t i = 0; i < u->settings->n_budgets; i++) {
		BudgetUse use;

		if (u->uses[i] == BUDGET_USED || (!is_judged && u->uses[i] != BUDGET_NEVER))
			continue;

		use = use_in(&u->settings->budgets[i], record);
		if (is_judged)
			u->uses[i] = MAX(u->uses[i], use);
		else if (use == BUDGET_USED || use == BUDGET_ABSENT)
			u->uses[i] = BUDGET_ABSENT;
	}
}

static bool is_lacking(const BudgetUses *u, size_t i)
{
	return u->uses[i] == BUDGET_NEVER && !is_glob(u->settings->budgets[i].pattern);
}

bool budget_uses_lack_a_name(const BudgetUses *u)
{
	for (size_t i = 0; i < u->settings->n_budgets; i++)
		if (is_lacking(u, i))
			return true;

	return false;
}

void budget_uses_search(BudgetUses *u, const Catalog *catalog)
{
	for (size_t i = catalog->n; i-- > 0 && budget_uses_lack_a_name(u);) {
		CLEANUP(boot_record_freep) BootRecord *record = NULL;

		if (boot_record_skim(catalog->entries[i].path, BOOT_RECORD_OWNERS, &record) == 0)
			budget_uses_note(u, record, false);
	}
}

int budget_uses_report(const BudgetUses *u, json_object *result)
{
	static const char *const whys[] = {
		[BUDGET_NEVER] = "never",
		[BUDGET_ABSENT] = "absent",
		[BUDGET_UNAVAILABLE] = "unavailable",
	};
	json_object *unused = json_set(result, "unused_budgets", json_object_new_array());
	const char *verdict = json_string(result, "verdict");
	CLEANUP(buffer_clear) Buffer reason = {};

	if (!streq(verdict, "pass"))
		buffer_printf(&reason, "%s", json_string(result, "reason"));

	for (size_t i = 0; i < u->settings->n_budgets; i++) {
		const Budget *budget = &u->settings->budgets[i];
		CLEANUP(freep) char *name = text_escape(budget->pattern);
		json_object *item;

		if (!name)
			return log_error(-ENOMEM, "Out of memory.");
		if (u->uses[i] == BUDGET_USED)
			continue;

		item = json_append(unused, json_object_new_object());
		json_set_string(item, "kind", budget_kind_name(budget->kind));
		json_set_string(item, "name", name);
		json_set_number(item, "limit", budget->limit);
		json_set_string(item, "why",
				whys[u->uses[i]		      ?:
					     is_lacking(u, i) ? BUDGET_NEVER :
								BUDGET_ABSENT]);
		if (is_lacking(u, i))
			buffer_printf(&reason, "%sThe %s budget names %s, which no boot has had.",
				      reason.size > 0 ? " " : "", budget_kind_name(budget->kind),
				      name);
	}

	if (reason.error)
		return log_error(reason.error, "Out of memory.");
	if (budget_uses_lack_a_name(u) && !streq(verdict, "regression")) {
		json_set_string(result, "verdict", "inconclusive");
		json_set_string(result, "reason", (const char *)reason.data);
	}

	return 0;
}
