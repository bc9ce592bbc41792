/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/comparison.h"

/* The check of many machines' records; docs/fleets.md has the method. These log why they fail. */

typedef struct Fleet Fleet;

/*
 * The arguments are those of comparison_select(). If they do not name a fleet, `*out` stays NULL,
 * and that function is the one to call.
 */
int fleet_open(char *const *boots, const char *directory, const char *baseline, Fleet **out);
Fleet *fleet_free(Fleet *fleet);
DEFINE_CLEANUP(Fleet *, fleet_free)

/* The result is what `pevctl check --json` prints. Call it once. */
int fleet_check(Fleet *fleet, const Settings *settings, json_object **out);

/*
 * Boots that stand for the item at `position` in the result's "groups": those behind its first
 * finding with this "example" or, with NULL, those of any of its machines. There are no candidates
 * if they cannot be read.
 */
int fleet_comparison(Fleet *fleet, size_t position, json_object *example, Comparison *out);
