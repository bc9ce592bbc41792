/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/history-request.h"
#include "model/selection.h"

/*
 * A piece of one boot's history in memory: what is written at a time. Its time is cut into slices, which
 * are minutes unless the machine was idle or the data is old. Times are nanoseconds of CLOCK_BOOTTIME,
 * and every string is text; see base/text.h. The lists are in `arena`.
 */

#define HISTORY_MAX_EVENTS 512
#define HISTORY_MAX_SLICES 4096
#define HISTORY_MAX_CLOCKS 64
/* More are counted as unlisted when it is written. */
#define HISTORY_MAX_CHUNK_HITS 16384
/* Of a time, a count or a weight. */
#define HISTORY_MAX_NUMBER (INT64_C(1) << 60)

/* From `since` on, the wall clock was `offset` ahead of CLOCK_BOOTTIME. The first also holds before. */
typedef struct HistoryClock {
	int64_t since, offset;
} HistoryClock;

typedef struct HistoryEvent {
	const char *name, *definition;
	uint32_t flags; /* HistoryEventFlags */
	int64_t total; /* its count from the boot's start to the chunk's end; may be UNKNOWN */
} HistoryEvent;

typedef LIST(HistoryEvent) HistoryEvents;

typedef struct HistorySlice {
	int64_t start, end;
	Phase phase;
	bool is_suspended; /* the machine slept, so it has no data */
} HistorySlice;

/* What an event did in some time. */
typedef struct HistoryTally {
	int64_t count; /* UNKNOWN if it was only sampled, as off_cpu is */
	Numbers per_cpu; /* empty if only the sum is known */
	int64_t lost; /* samples or hits that never reached pevd */
	int64_t unlisted; /* hits that did, but found no room */
	int64_t unwatched; /* CPU time in which it was not counted */
} HistoryTally;

/* There is one for each slice in which the event ran. Both are positions in the chunk's lists. */
typedef struct HistoryCount {
	uint32_t slice, event;
	HistoryTally tally;
} HistoryCount;

typedef struct HistoryChunkHit {
	uint32_t slice, event;
	BootHit hit; /* its name is the event's */
} HistoryChunkHit;

typedef struct HistoryChunk {
	char boot_id[BOOT_ID_SIZE];
	LIST(HistoryClock) clocks; /* in order; without any, no wall-clock span finds the chunk */
	bool lacks_rtc; /* so the boot's first clock is only a guess */
	HistoryEvents events;
	LIST(HistorySlice) slices; /* in order, and none overlaps the next */
	/* Its last slice is a minute that has not ended, and gives way to a later one that has all of it. */
	bool is_open;
	LIST(HistoryCount) counts; /* at most one for a slice and an event */
	LIST(HistoryChunkHit) hits;
	/* As history/named.h has it. An entry's `event` and `minute` are the positions plus 1. */
	Profile *profile;
	Arena arena;
} HistoryChunk;

/* The ID is 32 digits of lower-case hex, or else it returns -EINVAL. */
int history_chunk_new(const char *boot_id, HistoryChunk **out);
HistoryChunk *history_chunk_free(HistoryChunk *c);
DEFINE_CLEANUP(HistoryChunk *, history_chunk_free)

/* Copies it, unless the chunk has one of that name. Returns its position, -E2BIG or -ENOMEM. */
int history_chunk_add_event(HistoryChunk *c, const HistoryEvent *event);

/* The slice for an entry of another profile, or -1 to leave it out. */
typedef int (*HistorySliceOf)(const Entry *entry, void *userdata);

/* Names and adds the samples that the query selects, as those of the event at this position. */
int history_chunk_add_samples(HistoryChunk *c, uint32_t event, const Profile *p, const Query *query,
			      const FrameNamer *namer, HistorySliceOf slice_of, void *userdata);

/* Of numbers that are not negative. It stops at the highest. */
static inline int64_t history_add(int64_t a, int64_t b)
{
	return __builtin_add_overflow(a, b, &a) ? INT64_MAX : a;
}

/* Adds `from` to `sum`, whose numbers are in that arena. A sum begins as zeros and `is_first`. */
void history_tally_add(Arena *arena, HistoryTally *sum, const HistoryTally *from, bool is_first);
/* With its strings in that arena, but for its name. */
BootHit history_hit_copy(Arena *arena, const BootHit *hit);
