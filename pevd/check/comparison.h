/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "config/settings.h"
#include "history/boots.h"

/* Which boots are judged, and against which. */

typedef struct Comparison {
	Boots candidates, baseline; /* each oldest first */
	bool is_run; /* the candidates count as slower only if every one of them is */
	bool budgets_only; /* nothing else makes a regression */

	/* Unless the user has given the baseline, check_run() takes it from this history. */
	bool has_baseline;
	const char *directory; /* NULL for BOOTS_DIR */
	Catalog catalog;
	size_t n_earlier; /* the entries that come before the candidates */
	bool is_latest; /* no boot was named */
	bool looks_back; /* the candidates are so few that the boots before them may be drawn in */
	const CatalogEntry *accepted; /* the boot that it begins with, or NULL */
	bool accepted_is_judged;

	/* What was left out of the baseline. The catalog counts its own unreadable records. */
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
		      const char *baseline);

/* Logs that a --baseline is empty, and returns the error. */
int comparison_refuse_baseline(const char *baseline);
