/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/suspends.h"
#include "sources/perf-cpu.h"

/*
 * The events that pevd runs itself: all of them on a stock kernel, and on a patched one those that
 * the kernel did not create. A pinned BPF program counts where one can. Sampling, and any other count,
 * is by ordinary perf events, which leave a gap at each restart and whenever a CPU comes up.
 *
 * A function that takes the status reads the time and the phase from it.
 */
typedef struct Own {
	int dir_fd; /* borrowed */
	int lock_fd;
	Ledger ledger;
	int save_error; /* the last, so that each is logged once */

	int counter_fds[LEDGER_MAX_EVENTS];
	Buffer possible; /* the CPUs that a counter has values for */
	uint64_t *values; /* room to read a counter into */

	const SuspendLog *suspends; /* borrowed; may be NULL */
	PerfOptions options;
	PerfCpu **cpus; /* NULL for one that is offline, and for all while no event needs perf */
	bool booting; /* boot_hz applies */
	uint64_t synced; /* when this process last did that, or 0 */
	/* The CPUs on which some event could not be opened then. */
	struct {
		uint32_t n, first;
		int error; /* of the first */
	} unopened;

	/* For the collector, which resets them. */
	Buffer records; /* as from perf_cpu_take() */
	bool had_gap; /* before these records, some went unseen */
} Own;

/* Returns -EBUSY if another process has the folder. The options need no poll_fds or quirks. */
int own_new(int dir_fd, const uint8_t boot_id[16], uint32_t n_cpus, PerfOptions options, Own **out);
Own *own_free(Own *o);
DEFINE_CLEANUP(Own *, own_free)

/* Adds it to the ledger under this ID. On failure it is as recipe_make(), or -ENOMEM. */
int own_start_event(Own *o, const EventSetting *setting, uint32_t id, const PmuStatus *status,
		    PmuEvent *out);

/* Read the counts, and open what is not open on any CPU that is online. */
int own_sync(Own *o, const PmuStatus *status);
/* It logs why it fails, and all goes on. */
void own_save(Own *o);

/* Add what the rings hold up to `until` to `records`. */
int own_take_records(Own *o, uint64_t until, const PmuStatus *status);
/* The time for which the kernel throttles an event is a gap. Ends that, if it is under way. */
void own_end_throttle(Own *o, PerfCpu *c, uint32_t position, uint64_t boottime);

/* By CPU. A counter is read now; the rest is as of the last sync. */
int own_read_counts(Own *o, uint32_t position, PmuCount *counts);

typedef struct GapTotal {
	uint64_t n, time;
} GapTotal;

/* Append the event's Gaps, with those that have not ended by `now`. The total is as if none were joined. */
GapTotal own_read_gaps(const Own *o, uint32_t position, uint64_t now, Buffer *out);
