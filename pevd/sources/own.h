/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/counter.h"
#include "kernel/suspends.h"
#include "sources/perf-cpu.h"

/* What brings an event's samples, and its count unless a counter does. */
typedef enum Carrier {
	CARRIER_UNDECIDED,
	CARRIER_PERF, /* ordinary perf events, if it needs any */
	CARRIER_ONE_LINK, /* the sampler, for a tracepoint */
	CARRIER_LINK_PER_CPU, /* the sampler, for a clock or another software event */
} Carrier;

/* Of one of the sampler's events on one CPU, as of the last sync. */
typedef struct PinnedCount {
	uint64_t unseen; /* hits that only its counter had */
	uint64_t stopped; /* when a timed clock last fired, if that is too long ago; otherwise 0 */
} PinnedCount;

typedef struct Pinned {
	Sampler *sampler; /* NULL until an event needs it */
	int error; /* why it cannot be had */
	bool tried_notes;
	SamplerSlot *slots; /* room to read an event's into */
	PinnedCount *counts[LEDGER_MAX_EVENTS];
	bool *has_run; /* by CPU: it has stayed online since the last process; for the first sync */
	uint64_t notes,
		notes_lost; /* how far their ring has been read; how many it had no room for */
} Pinned;

/*
 * The events that pevd runs itself: all of them on a stock kernel, and on a patched one those that
 * the kernel did not create. A pinned BPF program counts where one can, and the pinned sampler takes
 * the samples. What is left is done by ordinary perf events, which leave a gap at each restart. Those,
 * and the sampler's software events, also leave one whenever a CPU comes up.
 *
 * A function that takes the status reads the time and the phase from it.
 */
typedef struct Own {
	int dir_fd; /* borrowed */
	int lock_fd;
	Ledger ledger;
	int save_error; /* the last, so that each is logged once */

	Counter *counters[LEDGER_MAX_EVENTS];
	Buffer possible; /* the CPUs that a counter has values for */
	uint64_t *values; /* room to read a counter into */

	Carrier carriers[LEDGER_MAX_EVENTS];
	Pinned pinned;

	const SuspendLog *suspends; /* borrowed; may be NULL */
	PerfOptions options;
	PerfCpu **cpus; /* NULL for one that is offline, and for all while no event needs perf */
	bool booting; /* boot_hz applies */
	bool leaving; /* this process is about to end */
	uint64_t synced; /* when this process last did that, or 0 */
	/* The CPUs on which some event could not be opened then. */
	struct {
		uint32_t n, first;
		int error; /* of the first */
	} unopened;

	/* For the collector, which resets them. */
	Buffer records; /* as from perf_cpu_take() */
	bool had_gap; /* before these records, some went unseen */

	/* The paths that were executed, each as from buffer_put_string(). Whoever uses them clears it. */
	Buffer execs;
} Own;

static inline bool own_is_open(const Own *o, uint32_t position, uint32_t cpu)
{
	return o->cpus[cpu] && o->cpus[cpu]->events[position].fd >= 0;
}

static inline bool own_is_pinned(const Own *o, uint32_t position)
{
	return o->carriers[position] > CARRIER_PERF;
}

/* Returns -EBUSY if another process has the folder. The options need no poll_fds or quirks. */
int own_new(int dir_fd, const uint8_t boot_id[16], uint32_t n_cpus, PerfOptions options, Own **out);
Own *own_free(Own *o);
DEFINE_CLEANUP(Own *, own_free)

/* Adds it to the ledger under this ID. On failure it is as recipe_make(), or -ENOMEM. */
int own_start_event(Own *o, const EventSetting *setting, uint32_t id, const PmuStatus *status,
		    PmuEvent *out);

/* Read the counts, and open what is not open on any CPU that is online. */
int own_sync(Own *o, const PmuStatus *status);
/* Gives the pinned clocks a limit, in case no other process follows. It needs no /sys. */
void own_leave(Own *o);
/* Whether a sync is due soon though nothing is written, to end boot_hz. */
bool own_has_work(const Own *o);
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
