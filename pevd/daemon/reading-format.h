/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/ranking.h"

/*
 * Where every event stood at one moment, counted from boot. A summary is the difference of two
 * readings, so it is right whatever became of the daemon in between. A zeroed one is the boot's
 * first moment.
 */

typedef struct EventReading {
	const char *name; /* borrowed */
	uint64_t count, samples, lost;
	Ranking tasks, units;
} EventReading;

typedef struct Reading {
	uint64_t time; /* CLOCK_BOOTTIME */
	EventReading *events; /* as core_event() numbers them */
	uint32_t n;
	bool lacks_units; /* it is from a file of version 1 */
} Reading;

/* A zeroed one gets `n` events, which the caller has to name. */
int reading_init(Reading *reading, uint32_t n);
void reading_clear(Reading *reading);

void reading_encode(const Reading *reading, const uint8_t boot_id[16], Buffer *out);
/*
 * Into one that has only its events' names. Returns -ESTALE if it is of another boot, and -EBADMSG
 * if it is of no use.
 */
int reading_decode(Reading *reading, const uint8_t boot_id[16], Reader in);
