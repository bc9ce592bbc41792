/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "model/share.h"

/*
 * All that pevd adds up since the kernel started, at one moment. The kernel saves its counts only when a
 * phase of the full boot ends. So the daemon saves these when it first sees a soft reboot and again when
 * that has finished, and the record has the differences. Times are CLOCK_BOOTTIME.
 */

/* In the daemon's folder. */
#define TOTALS_BEGIN_FILE "soft-reboot-begin"
#define TOTALS_END_FILE "soft-reboot-end"

typedef struct EventTotals {
	const char *name;
	uint64_t samples, lost, unlisted;
	Share share;
	const uint64_t *counts; /* by CPU */
} EventTotals;

typedef struct Totals {
	struct TotalsHead {
		uint64_t number; /* of the soft reboot */
		uint64_t is_final; /* that had finished */
		uint64_t time, n_cpus;
		uint64_t off_cpu_started, off_cpu_samples, off_cpu_lost;
		uint64_t side_band_lost, malformed, folded;
	} head;
	LIST(EventTotals) events;

	Buffer file; /* what those point into */
	Arena arena;
} Totals;

/* A file is these two, the second for each event. */
void totals_put_head(const struct TotalsHead *head, Buffer *out);
void totals_put_event(const EventTotals *event, uint64_t n_cpus, Buffer *out);

/* Of zeroed totals, whose `file` has been read. Returns -ESTALE for those of another soft reboot. */
int totals_decode(Totals *t, uint32_t number);
void totals_clear(Totals *t);

/* NULL if it did not run. */
const EventTotals *totals_event(const Totals *t, const char *name);
/* Of one CPU or, with -1, of all. An event that was not in `begin` has risen from 0. */
uint64_t totals_rise(const Totals *begin, const Totals *end, const EventTotals *event, int cpu);
