/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/memo.h"
#include "collect/processes.h"
#include "collect/rare-log.h"
#include "collect/sampled.h"
#include "kernel/pmu.h"
#include "model/cgroup.h"
#include "model/fold.h"
#include "model/soft-span.h"

/* All that has been made of this boot's records. It does no I/O; see batch.h for its input. */

#define STATE_MAX_EVENTS 256
/*
 * Any user can map files with long paths. At three quarters of this, the processes with the most bytes
 * of names forget their mappings. A single batch that goes past it finds its mappings unknown.
 */
#define STATE_MAX_STRING_BYTES (16 << 20)

/* The numbers are part of the checkpoint's format. */
typedef enum TallyField {
	TALLY_SAMPLES,
	TALLY_MISSED, /* written by the kernel, but gone with a checkpoint or unreadable */
	TALLY_LOGGED, /* hits that the journal has been told of */
	TALLY_SIGNALLED, /* likewise the bus */
	TALLY_LOSS_REPORTED,
	N_TALLY_FIELDS,
} TallyField;

typedef struct Tally {
	const PmuEvent *event;
	uint64_t fields[N_TALLY_FIELDS];
	RareLog log;
} Tally;

typedef struct Progress {
	uint64_t side_band_lost[N_RING_KINDS];
	uint64_t malformed; /* records that were skipped */
	/* User frames from before this time are unknown, for records of mappings were lost. */
	uint64_t blind_until;
	uint64_t unsettled; /* records were missed, and are not yet counted as such */
} Progress;

/* Times are CLOCK_BOOTTIME. The programs can be run more than once. */
typedef struct OffCpuTally {
	uint64_t since; /* 0 if they have never run */
	uint64_t until; /* 0 while they run */
	uint64_t gap; /* the time between the runs */
	uint64_t started, position; /* of the last run */
	uint64_t samples, lost, lost_earlier; /* the last is part of `lost` */
} OffCpuTally;

/* Of the stacks that have a user part: whether that reaches the thread's entry. */
typedef struct StackTally {
	uint64_t whole, cut;
} StackTally;

/* For `blind_until`, while the processes have yet to be rescanned. */
#define BLIND UINT64_MAX

typedef struct State {
	Profile *profile;
	Processes processes;
	Space kernel; /* modules, BPF programs and trampolines */
	Table cgroups;
	Progress progress;
	Timeline timeline;
	SoftSpan soft_reboot;
	OffCpuTally off_cpu;
	struct {
		StackTally samples, sleeps;
	} stacks;
	uint64_t n_dropped; /* cgroups and mappings without room, beside those of `processes` */

	Tally *tallies; /* by event ID - 1 */
	uint32_t n_tallies;
	uint64_t *positions; /* by ring: up to where it has been applied */
	uint32_t n_rings;
	SampledPosition sampled[N_SAMPLED_RINGS]; /* likewise, of the pinned sampler's */

	/* Not stored. */
	Memo memo;
	FoldLimits limits;
	uint32_t unstored_minute; /* the first that the history still needs, or 0 */
	size_t max_string_bytes;
	uint64_t trimmed; /* CLOCK_BOOTTIME */
	uint64_t n_trims;
	bool has_new_files; /* some Object has a `pid`, and its `kept` is 0 */
	bool has_pathless_files; /* some Object may be known only by its build ID, and be new */
	bool cgroups_are_spread; /* the table is full, and no unit has many */
} State;

/* The events are borrowed, and may include some that do not run. */
int state_new(const PmuEvent *events, uint32_t n_events, uint32_t n_cpus, State **out);
State *state_free(State *state);
DEFINE_CLEANUP(State *, state_free)

/* The same again, after more of them have begun to run. */
int state_add_events(State *state, const PmuEvent *events, uint32_t n_events);

/* NULL if no such event runs. */
static inline Tally *state_tally(const State *state, uint64_t event_id)
{
	return event_id - 1 < state->n_tallies ? &state->tallies[event_id - 1] : NULL;
}

static inline uint64_t state_side_band_dropped(const State *state)
{
	return state->n_dropped + state->processes.n_dropped;
}

/* The batch must be aligned to 8 bytes. After an error the state must not be used. */
int state_apply(State *state, const void *batch, size_t size);
/* Fold the profile and drop the names that nothing uses, if it has grown enough for that. */
int state_trim(State *state, uint64_t boottime);

void state_encode(const State *state, Buffer *out);
/* Into a new state, made for the same CPUs and at least the same events. The version is the checkpoint's. */
int state_decode(State *state, Reader *in, int version);
