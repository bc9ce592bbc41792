/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/chunk.h"

/* Adds to a folder of history, and keeps it within its limits. None of this logs. */
typedef struct HistoryWriter HistoryWriter;

typedef struct HistoryLimits {
	uint64_t max_age_ns, max_bytes;
} HistoryLimits;

/* Makes the folder if it is missing, and waits until no other writer has it. */
int history_writer_new(const char *folder, HistoryLimits limits, HistoryWriter **out);
HistoryWriter *history_writer_free(HistoryWriter *w);
DEFINE_CLEANUP(HistoryWriter *, history_writer_free)

/* How far a boot is stored. */
typedef struct HistoryEnd {
	int64_t time; /* CLOCK_BOOTTIME; 0 if nothing is */
	HistoryClock clock; /* the last; its offset is UNKNOWN if there is none */
	HistoryEvents events; /* each with its `total` at that time */
	Arena arena;
} HistoryEnd;

/* For whoever has more of a boot, and must leave out what is there. Clear its arena afterwards. */
int history_writer_end(HistoryWriter *w, const char *boot_id, HistoryEnd *out);

/*
 * Stores the chunk for good, without the slices that begin before the end of what its boot has already.
 * So to append the same twice does no harm. Stacks are folded until the chunk fits its share of the disk.
 * Returns -EINVAL if it breaks a rule of chunk.h. After any error the folder is as it was.
 */
int history_writer_append(HistoryWriter *w, const HistoryChunk *chunk);

/*
 * Makes old data coarser, and removes what is too old or too much. Ages are counted back from the end of
 * this boot's data, and never from the wall clock.
 */
int history_writer_tidy(HistoryWriter *w, const char *running_boot_id);
