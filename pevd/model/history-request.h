/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/*
 * A milestone is where every event stood at one moment. The daemon takes one in each minute in which it is
 * awake, and a slice of the history is the difference of two. Times are CLOCK_BOOTTIME.
 *
 * A request to `pevd-worker history` has, after the profile: the boot's ID, the bytes that the block may
 * take, whether the machine lacks a real-time clock, a blob of Milestones, and for each of their events a
 * query, its definition, its HistoryEventFlags, and a blob of hits. A hit is its sequence number, time and
 * CPU, and its fields as boot-request.h has them.
 */

/* The start of 2026. A clock that shows less has not been set. */
#define HISTORY_EARLIEST (INT64_C(1767225600) * (int64_t)NSEC_PER_SEC)

/* With more CPUs than this, a count has only its sum. */
#define HISTORY_MAX_COUNTED_CPUS 256

/* The numbers are part of the format of the daemon's file. */
typedef enum MilestoneKind {
	MILESTONE_SLICE, /* a slice ends */
	MILESTONE_RESUME, /* one ends in which the machine slept */
	MILESTONE_OPEN, /* one could end; the next request will have more of it */
	MILESTONE_CLOCK, /* the wall clock has been stepped. It has no events */
} MilestoneKind;

/* `n_events` MilestoneEvents follow, each with `n_cpus` counts behind it. The first is off_cpu's. */
typedef struct Milestone {
	uint64_t time;
	int64_t offset; /* of the wall clock */
	uint32_t kind;
	uint32_t phase; /* of the slice that ends */
	/* The samples of this phase and minute, and all later ones, belong to the slices after it. */
	uint32_t next_phase, next_minute;
	uint32_t n_events, n_cpus;
} Milestone;

/* All are counted from the boot's start. */
typedef struct MilestoneEvent {
	uint64_t count, lost, unwatched;
	uint64_t hits; /* the next one's sequence number */
	uint64_t since, until; /* of its last run; the second is UINT64_MAX while that lasts */
} MilestoneEvent;

static inline size_t milestone_event_size(const Milestone *m)
{
	return sizeof(MilestoneEvent) + (size_t)m->n_cpus * sizeof(uint64_t);
}

/* NULL at the end, or if it is cut short. The bytes must be aligned to 8. */
static inline const Milestone *milestone_next(Reader *in)
{
	const Milestone *m = in->left > 0 ? reader_take(in, sizeof(*m)) : NULL;

	if (m && (m->n_events > UINT16_MAX || m->n_cpus > HISTORY_MAX_COUNTED_CPUS))
		in->error = -EBADMSG;
	return m && reader_take(in, m->n_events * milestone_event_size(m)) ? m : NULL;
}

/* NULL if the event had not begun. */
static inline const MilestoneEvent *milestone_event(const Milestone *m, uint32_t position)
{
	return position < m->n_events ?
		       (const void *)((const char *)(m + 1) + position * milestone_event_size(m)) :
		       NULL;
}

typedef enum HistoryEventFlags {
	HISTORY_EVENT_NS = 1 << 0, /* its counts and weights are nanoseconds */
	HISTORY_EVENT_SAMPLED = 1 << 1,
	HISTORY_EVENT_RECORDED = 1 << 2, /* its hits are listed */
	HISTORY_EVENT_TRACEPOINT = 1 << 3,
	HISTORY_EVENT_NOHZ = 1 << 4, /* isolated CPUs have counts of it, but no samples */
} HistoryEventFlags;
