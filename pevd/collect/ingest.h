/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/batch.h"
#include "collect/state.h"

/* The parts of state_apply(). Each returns -EBADMSG for a record that it cannot read. */

#define IDENTITY_SIZE 64

typedef struct UserStack {
	Frames frames;
	StackKind kind;
	bool is_in_init; /* then `kind` is STACK_WHOLE */
} UserStack;

typedef struct Ingest {
	State *state;
	BatchHeader batch;
	const Moment *suspends; /* the last moment before each, oldest first */
	size_t n_suspends;
	BatchItem item;
	Reader body;
	UserStack unwound; /* by the item before this one */
} Ingest;

int ingest_sample(const Ingest *in);
/* One of the pinned sampler. */
int ingest_sampled(const Ingest *in);
/* Any other of the kernel's records. */
int ingest_side_band(const Ingest *in);
int ingest_off_cpu(const Ingest *in);
/* For a sample of any recorded event, which has been added under `key`. */
int ingest_initcall(State *state, const PmuEvent *event, const Sample *sample,
		    const struct EntryKey *key);

/* Takes them from the item. */
int ingest_suspends(Ingest *in);
/* See `identity` in model/profile.h. */
void ingest_identify(const Ingest *in, const MmapRecord *map, uint64_t time,
		     char out[IDENTITY_SIZE]);
void ingest_split_chain(const Sample *sample, Frames *user, Frames *kernel);

/* Returns the ID of the stack that these make in that process, or -ENOMEM. */
int ingest_stack(const Ingest *in, uint32_t pid, uint64_t time, Frames given, Frames kernel);
/* The same for the sampler's record, whose place serves where the process's mappings do not. */
int ingest_sampled_stack(const Ingest *in, const SamplerRecord *record);
/* Returns the ID of the name under which a task of that process is shown, or -ENOMEM. */
int ingest_task_name(const Ingest *in, uint32_t pid, uint32_t tid, uint64_t time, const char *comm);
uint32_t ingest_unit(const State *state, uint64_t cgroup_id);
Phase ingest_phase(const Ingest *in, uint64_t time);

/* The tag of an entry of that time; see model/soft-span.h. */
static inline uint8_t ingest_soft_reboot(const Ingest *in, uint64_t time)
{
	const SoftSpan *span = &in->state->soft_reboot;

	return soft_span_has(span, time) ? soft_span_tag(span) : 0;
}

/* The phase that a boot's record gives an entry. It is PHASE_RUNTIME for one that is in no record. */
static inline Phase ingest_recorded_phase(const struct EntryKey *key)
{
	return key->soft_reboot ? PHASE_USERSPACE : key->phase;
}

/* Until the boot is recorded, its waits and its last samples need the units of cgroups that are gone. */
bool ingest_keeps_cgroups(const Ingest *in);

static inline uint64_t ingest_boottime(const Ingest *in, uint64_t time)
{
	const Moment now = { in->batch.time, in->batch.boottime };

	return suspends_date(in->suspends, in->n_suspends, now, time);
}
