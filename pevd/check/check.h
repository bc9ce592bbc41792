/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "config/settings.h"
#include "history/boots.h"

/* Judges boots against earlier ones and against budgets; docs/check.md has the method. */

typedef struct Comparison {
	Boots candidates, baseline; /* each oldest first */
	size_t n_unlike; /* records that were left out of the baseline */
	char *unlike; /* how the last of those differs, or NULL */
} Comparison;

void comparison_clear(Comparison *c);

/*
 * `boots` ends in NULL, and may be empty. `directory` and `baseline` may be NULL. It logs why it
 * fails.
 */
int comparison_select(Comparison *c, char *const *boots, const char *directory,
		      const char *baseline, const Settings *settings);

/* The result is what `pevctl check --json` prints. It logs why it fails. */
int check_run(Comparison *c, const Settings *settings, json_object **out);
