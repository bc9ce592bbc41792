/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "config/settings.h"
#include "history/boots.h"

/* Which boots are judged, and against which. */

typedef struct Comparison {
	Boots candidates, baseline; /* each oldest first */
	bool is_latest; /* no boot was named, so the ones before it may be drawn in */
	bool budgets_only; /* nothing else makes a regression */

	/* What was left out of the baseline. */
	size_t n_unlike, n_unfinished, n_unreadable;
	char *unlike; /* how the last of the unlike differs, or NULL */
	char *mixed; /* how the candidates differ among themselves, or NULL */
} Comparison;

void comparison_clear(Comparison *c);

/*
 * `boots` ends in NULL, and may be empty. `directory` and `baseline` may be NULL. It logs why it
 * fails.
 */
int comparison_select(Comparison *c, char *const *boots, const char *directory,
		      const char *baseline, const Settings *settings);

/* Make candidates of the baseline's last `n` boots. It logs why it fails. */
int comparison_widen(Comparison *c, size_t n);

/* What must be equal for two boots to be compared, as one line of text; NULL if out of memory. */
char *comparison_kind_of(const BootRecord *record);
