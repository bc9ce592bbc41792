/* SPDX-License-Identifier: GPL-2.0 */
/* The keys of [Budget]. */
#include <ctype.h>

#include "base/unit-name.h"
#include "config/loader.h"
#include "config/value.h"

const char *budget_kind_name(BudgetKind kind)
{
	static const char *const names[] = {
		[BUDGET_PHASE] = "phase",   [BUDGET_INITCALL] = "initcall",
		[BUDGET_MODULE] = "module", [BUDGET_UNIT] = "unit",
		[BUDGET_COUNT] = "count",
	};

	return names[kind];
}

/* The globs of every kind are written as those of units are. */
bool budget_matches(const Budget *budget, const char *name)
{
	return unit_name_matches(budget->pattern, name);
}

/* A NULL pattern stands for all. */
static void remove_budgets(Settings *s, BudgetKind kind, const char *pattern)
{
	size_t n = 0;

	for (size_t i = 0; i < s->n_budgets; i++) {
		Budget budget = s->budgets[i];

		if (budget.kind == kind && (!pattern || streq(budget.pattern, pattern)))
			free(budget.pattern);
		else
			s->budgets[n++] = budget;
	}

	s->n_budgets = n;
}

static int add_budget(Loader *l, BudgetKind kind, const char *pattern, uint64_t limit)
{
	CLEANUP(freep) char *copy = loader_copy(l, pattern);
	Budget *budget;

	remove_budgets(l->settings, kind, pattern);
	if (loader_check_room(l, l->settings->n_budgets, "budgets") < 0)
		return -EINVAL;

	budget = copy ? LOADER_APPEND(l, l->settings->budgets, l->settings->n_budgets) : NULL;
	if (budget)
		*budget = (Budget){ kind, TAKE_PTR(copy), limit };

	return l->error;
}

static int add_time_budget(Loader *l, BudgetKind kind, const char *pattern, const char *span)
{
	uint64_t ns;

	if (value_span(l, span, &ns) < 0)
		return -EINVAL;
	if (ns == 0)
		return loader_problem(l,
				      "%s=: nothing takes no time. An empty %s= lifts the budget.",
				      l->key, l->key);
	/* These keys do not end in "Sec", and a budget 1,000 times too high would never fail. */
	if (!isalpha((uint8_t)span[strlen(span) - 1]))
		return loader_problem(l, "%s=: \"%.80s\" could be s or ms. Add the unit.", l->key,
				      span);

	return add_budget(l, kind, pattern, ns);
}

/* The key is the phase's name. */
static int set_phase(Loader *l, char *value)
{
	char phase[16];

	snprintf(phase, sizeof(phase), "%s", l->key);
	value_lower(phase);
	if (*value)
		return add_time_budget(l, BUDGET_PHASE, phase, value);

	remove_budgets(l->settings, BUDGET_PHASE, phase);
	return 0;
}

static int set_listed(Loader *l, BudgetKind kind, char *value)
{
	CLEANUP(freep) char *completed = NULL;
	char *pattern;
	uint64_t limit;

	if (!*value) {
		remove_budgets(l->settings, kind, NULL);
		return 0;
	}

	pattern = value_take_word(&value);
	if (value_check_name(l, pattern) < 0)
		return -EINVAL;
	if (!*pattern || !*value || strpbrk(pattern, "\"',="))
		return loader_problem(l, "%s= takes %s, with a space between.", l->key,
				      kind == BUDGET_COUNT ? "one event and a number" :
							     "one name or glob and a time");

	/* The kernel knows a module by its file's name with "_" for "-". */
	if (kind == BUDGET_MODULE && !strchr(pattern, '['))
		for (char *dash = pattern; (dash = strchr(dash, '-'));)
			*dash = '_';

	if (kind == BUDGET_UNIT) {
		pattern = completed = unit_name_complete(pattern);
		if (!completed)
			return l->error = -ENOMEM;
	}

	if (kind != BUDGET_COUNT)
		return add_time_budget(l, kind, pattern, value);
	if (value_check_event_name(l, value_lower(pattern)) < 0 ||
	    value_number(l, value, 0, INT64_MAX, &limit) < 0)
		return -EINVAL;

	return add_budget(l, kind, pattern, limit);
}

static int set_initcall(Loader *l, char *value)
{
	return set_listed(l, BUDGET_INITCALL, value);
}

static int set_module(Loader *l, char *value)
{
	return set_listed(l, BUDGET_MODULE, value);
}

static int set_unit(Loader *l, char *value)
{
	return set_listed(l, BUDGET_UNIT, value);
}

static int set_count(Loader *l, char *value)
{
	return set_listed(l, BUDGET_COUNT, value);
}

const Section budget_section = {
	.name = "Budget",
	.keys =
		(const Key[]){
			{ .name = "Boot", .set = set_phase },
			{ .name = "Kernel", .set = set_phase },
			{ .name = "Initrd", .set = set_phase },
			{ .name = "Userspace", .set = set_phase },
			{ .name = "Initcall", .set = set_initcall, .repeats = true },
			{ .name = "Module", .set = set_module, .repeats = true },
			{ .name = "Unit", .set = set_unit, .repeats = true },
			{ .name = "Count", .set = set_count, .repeats = true },
			{},
		},
};
