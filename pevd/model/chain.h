/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/unit-starts.h"

/* The critical chain: the units that led to a goal, each being the last that the next waited for. */

#define CHAIN_NO_UNIT (-1)

/* `second` has After=`first`. Both are IDs in a Units. */
typedef struct UnitOrder {
	int first, second;
} UnitOrder;

typedef struct Chain {
	const UnitOrder *orders;
	size_t n_orders;
	int goal; /* with CHAIN_NO_UNIT, the service, mount or swap that ended last */
	int gate; /* a unit that waits for all of those, whatever its orders; or CHAIN_NO_UNIT */
	uint64_t from, until; /* only what started and ended in this span can be waited for */
} Chain;

/* Sets `critical` for the units that are on it, and clears it for the others. */
void chain_mark(const Chain *chain, Units *units);
