/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/bpf-ring.h"
#include "kernel/copy-ring.h"
#include "kernel/sampler-abi.h"

/*
 * The programs in sampler.bpf.c, their maps, and their links to perf events. A perf ring ends with
 * the last process that maps it, but a pinned link keeps its event running. So all of this goes on
 * through switch-root, restarts and kill -9.
 */
typedef struct Sampler {
	BpfRing rings[N_SAMPLER_RINGS];
	CopyRing copies;
	int dir_fd; /* of the pins, to which no path leads once switch-root has begun */
	int configs_fd, slots_fd, witnesses_fd, writers_fd;
	int overflow_fd, trace_fd, witness_fd; /* the second is missing under lockdown */
	SamplerConfig configs[SAMPLER_POSITIONS];
} Sampler;

/* In the place of a CPU, for a tracepoint's one link. */
#define SAMPLER_ALL_CPUS UINT32_MAX

/* Takes over what is pinned, or else starts with no events. The ring's size is a power of two. */
int sampler_new(uint32_t n_cpus, uint32_t ring_size, Sampler **out);
/* Leaves it running. */
Sampler *sampler_free(Sampler *s);
DEFINE_CLEANUP(Sampler *, sampler_free)

bool sampler_is_pinned(void);
/* Ends all of it, with what has not been read. */
void sampler_unpin(void);

/* Gives the position to an event, whose counts begin at these slots. It has no link yet. */
int sampler_start(Sampler *s, uint32_t position, SamplerConfig config, const SamplerSlot *slots);
void sampler_stop(Sampler *s, uint32_t position);
int sampler_set_interval(Sampler *s, uint32_t position, uint64_t interval);

/* One slot for each possible CPU, with no room left for a number that is not possible. */
int sampler_read(const Sampler *s, uint32_t position, SamplerSlot *slots);

/* A copy comes before its sample. This says whether one that is in its ring may still lack that. */
bool sampler_is_writing(const Sampler *s);

/* Links the perf event, which should be disabled still, in place of any that was linked there. */
int sampler_attach(Sampler *s, uint32_t position, uint32_t cpu, int perf_fd, bool timed);
void sampler_detach(const Sampler *s, uint32_t position, uint32_t cpu);
bool sampler_is_attached(const Sampler *s, uint32_t position, uint32_t cpu);

/*
 * A CPU's events stop for good when it goes offline. A witness is an event with attr.pinned that is
 * kept for the next process, to tell it whether that has happened. -1 takes it away.
 */
int sampler_set_witness(const Sampler *s, uint32_t cpu, int perf_fd);
bool sampler_witness_runs(const Sampler *s, uint32_t cpu);

/* A record, taken apart. The rest points into it. */
typedef struct SamplerRecord {
	SamplerHeader header;
	const uint64_t *kernel, *user;
	const SamplerPlace *places;
	const uint8_t *raw;
} SamplerRecord;

/*
 * That of its innermost user frame, or NULL. For an address that is in no mapping the kernel takes the
 * next one, and its offset wraps.
 */
static inline const SamplerPlace *sampler_place_in_file(const SamplerRecord *record)
{
	const SamplerPlace *place = record->header.n_places > 0 ? record->places : NULL;

	return place && place->status == SAMPLER_PLACE_VALID && place->offset <= UINT32_MAX ?
		       place :
		       NULL;
}

/* Of the event that wrote the record; NULL if that has been stopped since. */
const SamplerConfig *sampler_find_config(const Sampler *s, const SamplerHeader *header);
/* The record must be aligned to 8 bytes. Returns -EBADMSG if it is too short. */
int sampler_parse(Reader in, SamplerRecord *out);
/* The string that the first variable field of its raw data stands for; empty if there is none. */
const char *sampler_raw_string(const SamplerConfig *config, const SamplerRecord *record);
