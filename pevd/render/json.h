/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/blame.h"
#include "analysis/diff.h"
#include "analysis/verdict.h"
#include "base/json.h"
#include "path/stops.h"

/* The model and the analyses' results, as `--json` prints them. Each returns a new value. */

/* json-values.c. The first two give null for what is unknown, and the next two leave that out. */
void json_set_amount(json_object *to, const char *key, int64_t amount);
void json_set_text(json_object *to, const char *key, const char *text);
void json_add_amount(json_object *to, const char *key, int64_t amount);
void json_add_text(json_object *to, const char *key, const char *text);

void json_set_bool(json_object *to, const char *key, bool value);
json_object *json_of_names(Names names);
json_object *json_of_numbers(Numbers numbers);
json_object *json_of_scalar(Scalar scalar);
/* For the items of a long list: it prints as the value does, in a tenth of the memory. Takes it over. */
json_object *json_as_printed(json_object *value);

/* A new object, as the last item of a list. */
static inline json_object *json_append_object(json_object *list)
{
	return json_append(list, json_object_new_object());
}

static inline json_object *json_set_list(json_object *to, const char *key)
{
	return json_set(to, key, json_object_new_array());
}

/* json-boot.c */
/* Adds "outer_phases", if the boot has any. */
void json_add_outer_phases(json_object *to, const Boot *boot);
json_object *json_of_hit(const BootHit *hit);
json_object *json_of_functions(BootFunctions functions);
/* Its "owners" are in the order of the phase's, and then comes the row for the rest. */
json_object *json_of_phase_blame(const Boot *boot, const PhaseBlame *phase);
json_object *json_of_blame(const Blame *blame);
json_object *json_of_changes(Changes changes);
json_object *json_of_machine(const Machine *machine);
json_object *json_of_machines(Machines machines);
json_object *json_of_gaps(UnwatchedList gaps);
json_object *json_of_diff(const Diff *diff);

/* json-path.c. `limit` is that of the causes. */
json_object *json_of_step(Path *p, const Step *step);
/* Without the steps. */
json_object *json_of_path(Path *p, size_t limit);
/* With them. */
int json_print_path(Path *p, size_t limit, FILE *out);
/* With its steps, which are few. */
json_object *json_of_stop_path(StopPath *p, size_t limit);

/* json-verdict.c. For the page, each finding also has its "headline" and "host_kind". */
json_object *json_of_findings(Findings findings, bool for_page);
json_object *json_of_budgets(BrokenBudgets budgets);
json_object *json_of_verdict(const Verdict *v, bool for_page);
