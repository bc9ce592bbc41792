/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/batch.h"
#include "collect/state.h"
#include "harness.h"

/* A made-up machine's events, and records for them as the kernel writes them. */

enum {
	CLOCK = 1,
	FAULTS,
	OOM,
	N_EVENTS = OOM
};
#define N_CPUS 2
#define KERNEL_TEXT UINT64_C(0xffffffff81000000)

extern PmuEvent events[N_EVENTS];

/* What is left out is that of a CLOCK sample of weight 1 in the kernel. */
typedef struct Hit {
	uint64_t event, time, ip, address, weight, cgroup;
	uint32_t cpu, pid;
	uint32_t tid; /* 0 for the first thread */
	const char *comm;
	uint64_t chain[32]; /* up to the first 0 */
} Hit;

State *new_state(void);
/* Appends the record alone, as for a ring. */
void write_hit(Buffer *out, const Hit *hit);

/* The batch that the put functions add to. Applying it empties it. */
extern Buffer pending;
/* What the next batch begins with; by default, that the boot has finished at time 0. */
extern PmuStatus status;

void put_hit(Hit hit);
void put_record(uint32_t type, uint16_t misc, const void *fixed, size_t size, const char *name);
void put_note(NoteType type, Note note);
void put_exec(uint32_t pid, const char *path, uint64_t start);
void apply(State *state);

/* As "outer+0x10;inner+0x20". The result lasts until the next call. */
const char *stack_text(const Profile *p, Entry entry);

static inline Entry last_entry(const State *state)
{
	return profile_entry(state->profile, state->profile->entries.n - 1);
}

static inline uint64_t samples_of(const State *state, uint64_t event)
{
	return state->tallies[event - 1].fields[TALLY_SAMPLES];
}
