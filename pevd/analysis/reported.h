/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/verdict.h"
#include "base/pool.h"

/*
 * What the journal has been warned of since a history last passed. If that cannot be read or
 * written, it is warned again.
 */
typedef struct Reported {
	bool is_loaded; /* a zeroed one remembers nothing */
	/* Soft reboots have their own, for a pass of one says nothing of full boots. */
	const char *file;
	const char *directory; /* NULL for BOOTS_DIR */
	Pool keys;
	Buffer sizes; /* of int64_t, by key */
} Reported;

void reported_load(Reported *r, const char *directory, bool of_soft_reboots);
void reported_clear(Reported *r);

/* Whether all that a finding of this regression says is known. The finding may be NULL. */
bool reported_has(Reported *r, const Verdict *v, const Finding *finding);

/* Call it once the verdict is in the journal. */
void reported_save(Reported *r, const Verdict *v);
