/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/profile.h"

/*
 * Who had the boot's time: each initcall, and each unit's tasks. Names are those of a profile.
 * Times are by the records' clock, which is the only one that runs from perf init on.
 */

/* Several times what a distribution's kernel and modules have. */
#define TIMELINE_MAX_INITCALLS 16384
#define TIMELINE_MAX_UNITS 16384

typedef enum InitcallState {
	INITCALL_OPEN, /* its task is still in it */
	INITCALL_RETURNED,
	INITCALL_ABANDONED, /* the record of its end was lost */
} InitcallState;

typedef struct Initcall {
	uint64_t start, end;
	uint64_t running; /* the weight of its task's clock samples meanwhile */
	uint64_t offset; /* of the function, in `object` */
	uint32_t object, unit;
	uint32_t tid, phase;
	int32_t result;
	uint32_t state;
} Initcall;

/* Added up over the unit's tasks. */
typedef struct UnitTimes {
	struct UnitTimesKey {
		uint32_t unit, phase;
	} key;
	uint64_t running, waiting, blocked;
} UnitTimes;

typedef struct Timeline {
	Buffer initcalls; /* by start */
	Table open; /* those that have not ended, by task. Not stored. */
	Table units;

	/* The records' clock less CLOCK_BOOTTIME during the boot. They drift apart afterwards. */
	int64_t clock_offset;
	bool has_clock_offset;
} Timeline;

void timeline_init(Timeline *t);
void timeline_clear(Timeline *t);

static inline uint32_t timeline_n_initcalls(const Timeline *t)
{
	return t->initcalls.size / sizeof(Initcall);
}

static inline Initcall *timeline_initcall(const Timeline *t, uint32_t position)
{
	return (Initcall *)t->initcalls.data + position;
}

/* The position plus 1 of the initcall that this task is in, or 0. */
uint32_t timeline_find_open(const Timeline *t, uint32_t tid);
int timeline_start_initcall(Timeline *t, const Initcall *call);
void timeline_finish_initcall(Timeline *t, uint32_t tid, uint64_t time, int32_t result);

int timeline_add_unit_times(Timeline *t, const UnitTimes *times);

/* Make its names those of `to`. After an error it must not be used. */
int timeline_move_names(Timeline *t, Profile *to, const Profile *from);

void timeline_encode(const Timeline *t, Buffer *out);
/* Into an empty timeline. Checks every ID. */
int timeline_decode(Timeline *t, Reader *in, const Profile *p);
