/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/batch.h"
#include "collect/state.h"

/* The parts of state_apply(). Each returns -EBADMSG for a record that it cannot read. */

typedef struct Ingest {
	State *state;
	BatchHeader batch;
	BatchItem item;
	Reader body;
} Ingest;

int ingest_sample(const Ingest *in);
/* Any other of the kernel's records. */
int ingest_side_band(const Ingest *in);

static inline uint64_t ingest_boottime(const Ingest *in, uint64_t time)
{
	return clock_convert(time, in->batch.time, in->batch.boottime);
}
