/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/json.h"

/*
 * What the journal has been warned of since a history last passed. If that cannot be read or
 * written, it is warned again.
 */

typedef struct Reported {
	const char *directory; /* NULL for BOOTS_DIR */
	json_object *sizes; /* by cause; NULL if nothing is remembered */
} Reported;

void reported_load(Reported *r, const char *directory);
void reported_clear(Reported *r);

/* Whether all that a finding of this regression says is known. The finding may be NULL. */
bool reported_has(const Reported *r, json_object *result, json_object *finding);

/* Call it once the result is in the journal. */
void reported_save(Reported *r, json_object *result);
