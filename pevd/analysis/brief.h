/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/verdict.h"

/* As much of the running boot's verdict as the metrics show. */
typedef struct Brief {
	Outcome outcome;
	size_t n_findings;
	const char *culprit, *metric; /* of the first, or NULL */
} Brief;

/*
 * `boot` is the running boot's record. The brief is kept in `cache`, unless that is NULL, and holds
 * until the record or the budgets change, or a boot is accepted. It logs why it fails.
 */
int brief_get(const Boot *boot, const char *cache, Arena *arena, Brief *out);
