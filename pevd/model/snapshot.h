/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/* The running machine, as the daemon's method Snapshot gives it; see docs/dbus.md. */

/* What it has of an event beyond a boot's. */
typedef struct LiveEvent {
	Numbers per_cpu;
	int64_t gap_count, gap_time;
	int64_t enabled, running; /* of a hardware event */
} LiveEvent;

typedef struct Snapshot {
	/* Its ID, version and mode, its events without their counts, off_cpu, and the faults. */
	Boot *boot;
	LIST(LiveEvent) events; /* in the order of the boot's, and in the arena of its summary */

	int64_t time;
	bool is_collecting; /* or else it has no phase */
	Phase phase;
	int64_t phase_end[N_BOOT_PHASES];
	Numbers online_cpus;

	int64_t side_band_dropped, symbols_not_kept, timed_functions;
	struct {
		int64_t whole, cut;
	} stacks; /* of samples and sleeps together */
	const char *checkpoint_error;
	struct {
		int64_t cpu_time, resident, rings, checkpoint;
	} cost;
} Snapshot;

static inline void snapshot_clear(Snapshot *s)
{
	boot_free(s->boot);
	*s = (Snapshot){};
}
