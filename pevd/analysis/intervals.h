/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/excerpt.h"

/* A span cut into intervals, each with its counts and the units that its samples came from. */

typedef struct UnitWeight {
	const char *name;
	uint64_t weight;
} UnitWeight;

typedef struct Interval {
	const HistoryBucket *bucket; /* it has data */
	uint64_t weight; /* of the samples that the question selects */
	LIST(UnitWeight) units; /* heaviest first */
} Interval;

typedef struct Intervals {
	Excerpt excerpt;
	LIST(Interval) list;
	Arena arena;
} Intervals;

/*
 * Takes the shortest round length that gives at most `limit` intervals. The question's event need not
 * have samples. It logs why it fails; clear the result even then.
 */
int intervals_init(Intervals *t, const Window *w, const HistoryQuestion *question, size_t limit);
void intervals_clear(Intervals *t);

/* Of one of the excerpt's sums. Its `covered` is 0 if the event did not run then. */
HistoryRate interval_rate(const Intervals *t, const Interval *interval, const HistorySum *sum);

/* An amount for each second of `covered`. For an amount of time, it is how many CPUs or tasks. */
static inline double rate_of(double amount, int64_t covered, const HistoryEvent *event)
{
	return amount / (double)covered * (event->flags & HISTORY_EVENT_NS ? 1 : NSEC_PER_SEC);
}
