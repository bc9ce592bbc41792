/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/wait-reader.h"
#include "model/boot.h"

/* Turns the log of waits into a record's actors and slices. */
typedef struct Slicer Slicer;

/* What it leaves free of the text that their part may have. */
#define SLICER_SPARE_ROOM (1 << 20)

/*
 * What the log leaves to be looked up. Times are the boot's. A result is text in the arena of the
 * boot's waits, or NULL if there is none.
 */
typedef struct WaitNamer {
	/* Its result lasts only until the next call, and is never NULL. */
	const char *(*function)(void *userdata, uint64_t address, int64_t time);
	/* Sets its name and its file. */
	void (*initcall)(void *userdata, uint64_t address, BootActor *call);
	const char *(*unit)(void *userdata, uint64_t cgroup);
	const char *(*origin)(void *userdata, WaitOrigin kind, uint32_t value);
	void *userdata;
} WaitNamer;

/* `from_start` says that the log began in start_kernel(). All three are borrowed. */
int slicer_new(Boot *boot, const WaitStatus *status, const WaitNamer *namer, bool from_start,
	       Slicer **out);
Slicer *slicer_free(Slicer *s);
DEFINE_CLEANUP(Slicer *, slicer_free)

/* A WaitHandler. Returns 1 once it wants no more, because the log is over or a record is full. */
int slicer_take(const WaitRecord *record, Reader data, void *slicer);
/* With `is_cut`, nothing is known after the last record that it took. */
int slicer_finish(Slicer *s, bool is_cut);
