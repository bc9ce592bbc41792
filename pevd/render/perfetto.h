/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/pool.h"

/*
 * Perfetto's own format, as far as tracks and their events go. Perfetto sorts events by time, and keeps
 * the order of those that have the same. The slices of one track must nest.
 */

typedef struct Perfetto {
	Buffer *out; /* is spilled after each packet, and keeps the first failure */
	int64_t offset; /* is added to each time, since none may be negative */
	uint32_t n_tracks;

	Pool strings; /* each is written once, and is a number from then on */
	Buffer uses; /* a byte for each: as what it has been written */
	Buffer packet, message, part, interned;
} Perfetto;

/* A line in the details of an event. It is left out if it has neither a text nor a number. */
typedef struct PerfettoArg {
	const char *name, *text;
	bool is_number;
	int64_t number;
} PerfettoArg;

#define PERFETTO_MAX_ARGS 8

typedef struct PerfettoEvent {
	const char *category, *name;
	PerfettoArg args[PERFETTO_MAX_ARGS];
	uint64_t flow_out, flow_in; /* the IDs of arrows that begin and end here, or 0 */
} PerfettoEvent;

void perfetto_init(Perfetto *p, Buffer *out, int64_t offset);
void perfetto_clear(Perfetto *p);

/* Each gives a new track. With 0 for `parent` it is at the top. Its own tracks stay in their order. */
uint32_t perfetto_add_track(Perfetto *p, uint32_t parent, const char *name);
/* The time tells apart those that have had the same ID. */
void perfetto_add_process(Perfetto *p, int64_t time, int32_t pid, const char *name);
uint32_t perfetto_add_thread(Perfetto *p, int64_t time, int32_t pid, int32_t tid, const char *name);

void perfetto_begin(Perfetto *p, uint32_t track, int64_t time, const PerfettoEvent *event);
/* Ends the innermost. Perfetto says of a slice without an end that it did not end. */
void perfetto_end(Perfetto *p, uint32_t track, int64_t time);
/* It is an instant if it takes no time. */
void perfetto_put(Perfetto *p, uint32_t track, int64_t start, int64_t end,
		  const PerfettoEvent *event);
