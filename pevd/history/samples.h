/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/history.h"
#include "history/stacks.h"

/*
 * The part of a block that has its entries. Those that differ only in their slice are stored as one, with
 * a row for each slice. So a question about many slices adds each stack once.
 */

#define SAMPLES_MAX_ROWS (256 << 10)

/* The IDs of the profile's stacks must be the file's numbers. Returns -E2BIG past a limit. */
int samples_pack(const Profile *p, Buffer *out);

/* What the entries of one slice become. */
typedef struct SliceFate {
	bool is_wanted;
	uint8_t phase;
	uint32_t minute;
} SliceFate;

typedef struct SampleChoice {
	const uint16_t *events; /* by position: the ID that it gets, or 0 to leave it out */
	const SliceFate *slices;
	size_t n_events, n_slices;

	HistoryDetail detail;
	/* If there is one, what it does not select is only added up, and a CPU is kept only for it. */
	const Query *filter;
} SampleChoice;

/*
 * Adds them to the profile of `stacks`. `total` is of all weights and samples so far, and may not pass
 * 2^63. Returns -EBADMSG or -ENOMEM.
 */
int samples_unpack(Reader part, const SampleChoice *choice, Stacks *stacks, uint64_t *total);
