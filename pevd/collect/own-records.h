/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/table.h"
#include "collect/module-scan.h"
#include "collect/sampled.h"
#include "sources/sources.h"

/*
 * Makes the records of pevd's own events into what the persistent rings would have held. What it knows
 * is not stored, for the next process begins after a gap in the side band anyway.
 */
typedef struct OwnRecords {
	Table comms, files;
	ModuleScan modules;
	const SampledPosition *applied; /* the state's; the collector sets it */
	bool is_behind; /* the last reading stopped short, at a record that was still being written */
} OwnRecords;

void own_records_init(OwnRecords *r);
void own_records_clear(OwnRecords *r);

/* Append those up to the status's time to `items`, as items of a batch in time order. */
int own_records_read(OwnRecords *r, Sources *sources, Buffer *items);
