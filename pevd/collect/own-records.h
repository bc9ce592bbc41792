/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/table.h"
#include "collect/module-scan.h"
#include "sources/sources.h"

/*
 * Makes the records of pevd's own perf events into what the persistent rings would have held. What it
 * knows is not stored, for the next process begins after a gap anyway.
 */
typedef struct OwnRecords {
	Table comms, files;
	ModuleScan modules;
} OwnRecords;

void own_records_init(OwnRecords *r);
void own_records_clear(OwnRecords *r);

/* Append those up to the status's time to `items`, as items of a batch in time order. */
int own_records_read(OwnRecords *r, Sources *sources, Buffer *items);
