/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/batch.h"
#include "kernel/sampler.h"

/* The pinned sampler's records as items of a batch. */

/* The rings whose records count, and so are to be taken exactly once. */
#define N_SAMPLED_RINGS SAMPLER_NOTES

/* Up to where one of them has been applied. */
typedef struct SampledPosition {
	uint64_t position;
	uint64_t ring_id; /* a ring that has been made anew has another */
} SampledPosition;

/* Begins a NOTE_SAMPLE. The sampler's record follows, with its time by the records' clock. */
typedef struct SampledItem {
	SampledPosition next;
	uint32_t ring;
	uint32_t event; /* its ID, or 0 if the record is to be passed over */
} SampledItem;

/* Where the ring is to be read from, given the state's position. */
uint64_t sampled_start(const BpfRing *ring, const SampledPosition *applied);

/*
 * Append the records from `position` on, in the ring's order, up to the first that is later than
 * `until` by CLOCK_MONOTONIC. `offset` is added to their times. Returns false if it had to stop at one
 * that is still being written.
 */
bool sampled_read(const Sampler *sampler, SamplerRing ring, uint64_t position, uint64_t until,
		  int64_t offset, Buffer *items);

/* For the body of a NOTE_SAMPLE. The sample gets no chain: the frames are in the record. */
int sampled_parse(Reader body, SampledItem *item, SamplerRecord *record, Sample *sample);
