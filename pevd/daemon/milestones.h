/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/announce.h"
#include "model/history-request.h"

/*
 * The milestones since the last that has been named, in a file from which the next process goes on. The
 * first one says up to where the history is done, so each minute is named once, whatever becomes of pevd.
 * Only the last is in memory.
 */
typedef struct Milestones {
	Core *core;
	Milestone first, last; /* without their events. The second is no clock's */
	int64_t offset; /* of the wall clock */
	bool lacks_rtc; /* or has one that did not know the time */
	uint64_t named_at; /* CLOCK_BOOTTIME; 0 if nothing of this boot has been */
	size_t n, size; /* the file has so many, and so many bytes */
} Milestones;

/* Goes on from the file. Without one that can be used, it has none. */
void milestones_resume(Milestones *m, Core *core);
/* A new file: from the boot's start, unless that is long past. */
int milestones_begin(Milestones *m, Core *core, int64_t offset);
void milestones_remove(const Core *core);

/* Each of these three is for after a drain. The first adds those of the phases that have ended. */
int milestones_add_phases(Milestones *m);
/* The present minute begins a slice. If the machine has just `slept` so long, that is one of its own. */
int milestones_add_minute(Milestones *m, uint64_t slept);
int milestones_add_clock(Milestones *m, int64_t offset);

/* What follows the profile in a request to the worker. With `is_open`, it reaches to the present. */
void milestones_put_request(const Milestones *m, Announcer *announcer, size_t budget, bool is_open,
			    Buffer *out);
/* Forgets those before the one at this time. */
int milestones_drop(Milestones *m, uint64_t time);
