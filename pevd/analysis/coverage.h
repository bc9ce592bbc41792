/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/window.h"

/*
 * What time an answer from the history is really about, and what lacks. Times are by the span's clock;
 * coverage_wall() gives the wall clock's for them.
 */

typedef enum GapKind {
	GAP_UNKNOWN,
	GAP_REBOOT, /* it ends where a boot begins */
	GAP_SUSPEND,
	GAP_CLOCK_STEP, /* the wall clock skipped it */
} GapKind;

typedef struct Gap {
	GapKind kind;
	int64_t from, to;
} Gap;

typedef enum LandmarkKind {
	LANDMARK_BOOT, /* where a boot's data begins */
	LANDMARK_CLOCK_STEP,
} LandmarkKind;

typedef struct Landmark {
	LandmarkKind kind;
	int64_t at, uptime;
	const char *boot_id;
	int64_t wall_before, wall_after; /* of a step */
} Landmark;

typedef struct Coverage {
	const HistoryAnswer *answer;
	bool is_by_uptime;

	/* As asked for, but an end that was open or is yet to come is the data's. May be UNKNOWN. */
	int64_t since, until;
	int64_t from, to; /* of the data; UNKNOWN without any */
	int64_t covered, grain;
	int64_t missing; /* the length of the gaps */
	int64_t repeated; /* of `covered`, what the wall clock showed more than once */

	/* Each is in order. */
	LIST(Gap) gaps;
	LIST(Landmark) marks;
	Names boots;
	Arena arena;
} Coverage;

/* The answer is borrowed. Clear the coverage even after a failure, which is not logged. */
int coverage_init(Coverage *c, const Window *w, const HistoryAnswer *answer);
void coverage_clear(Coverage *c);

/*
 * UNKNOWN if the boot had no wall clock. At a step, the end of something has the clock from before it.
 */
int64_t coverage_wall(const Coverage *c, int64_t time, bool is_end);
