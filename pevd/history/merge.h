/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/sums.h"

/* Gathers slices of chunks in one chunk, and joins some of them. */

typedef enum SliceUse {
	SLICE_SKIP,
	SLICE_ALONE,
	SLICE_JOIN, /* with its neighbours that are marked so, as far as they are alike and `grain` allows */
} SliceUse;

typedef struct Merger {
	HistoryChunk *chunk;
	int64_t grain;
	bool last_joins;
	Table cells; /* the counts' positions */

	/* What has become of the last chunk's events and slices. */
	uint16_t events[HISTORY_MAX_EVENTS];
	Buffer fates;
} Merger;

int merger_init(Merger *m, const char *boot_id, int64_t grain);
void merger_clear(Merger *m);

/* Whether another chunk is sure to fit. */
bool merger_has_room(const Merger *m, const HistoryChunk *from);
/*
 * Takes the clocks, and the counts and hits of the slices that are not skipped, which must follow the
 * merger's own. It leaves the samples to the caller.
 */
int merger_add(Merger *m, const HistoryChunk *from, const uint8_t *uses);
/* Where the samples of that chunk belong. */
SampleChoice merger_choice(const Merger *m, const HistoryChunk *from);
/* Takes them from its profile. */
int merger_add_samples(Merger *m, const HistoryChunk *from);
