/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/*
 * What sampler.bpf.c shares with the daemon. A pevd takes over the programs of the one before it, so
 * a change here needs a new name for the folder of pins. A record is also part of the checkpoint's
 * format.
 */

#include <linux/types.h>

/* An event's position is the one that it has in the ledger. Two more follow those. */
#define SAMPLER_MAX_EVENTS 128
#define SAMPLER_EXEC SAMPLER_MAX_EVENTS
#define SAMPLER_CGROUP (SAMPLER_MAX_EVENTS + 1)
#define SAMPLER_POSITIONS (SAMPLER_MAX_EVENTS + 2)

#define SAMPLER_MAX_FRAMES 127
#define SAMPLER_MAX_RAW 8192
#define SAMPLER_MAX_DYNAMIC 16

typedef enum SamplerRing {
	SAMPLER_SAMPLES,
	SAMPLER_RARE,
	SAMPLER_NOTES, /* of execs, new cgroups and throttlings; reading one twice does no harm */
	N_SAMPLER_RINGS,
} SamplerRing;

/* A link's cookie is the event's position, this flag, and above them the time of the link's making. */
#define SAMPLER_COOKIE_POSITION 0xff
#define SAMPLER_COOKIE_TIMED 0x100
#define SAMPLER_COOKIE_SHIFT 9

typedef struct SamplerConfig {
	__u64 period; /* a sample for so many counted, unless there is an interval */
	__u64 interval; /* the least time between two samples on one CPU */
	__u32 id; /* 0 if the position is free */
	__u16 epoch; /* tells the position's records from those of an event that had it before */
	__u8 ring, depth;
	__u8 is_clock, has_address;

	/* Of a tracepoint's record. Those that are 0 do not apply. */
	__u16 type, first_field, weight_field;
	__u16 raw_size; /* without the arrays of variable size */
	__u16 dynamic_fields[SAMPLER_MAX_DYNAMIC]; /* that say where those arrays are */
	__u16 relative_fields; /* a bit for each of these that counts from its own end */

	__u16 is_syscall; /* its stack is the caller's alone, as perf gives it */
	__u16 is_timed; /* as in the cookie of its newest link, which a slot has only once that has fired */
} SamplerConfig;

/* Of one event on one CPU. */
typedef struct SamplerSlot {
	__u64 count, written, lost;
	__u64 fired; /* when a clock's timer last did, by CLOCK_BOOTTIME */

	/* The programs' own. */
	__u64 cookie, pending, last_sample, places_due;
	__u64 clock, stalled, was_idle;
} SamplerSlot;

/* A user frame as a place in a file. It is the kernel's struct bpf_stack_build_id. */
typedef struct SamplerPlace {
	__s32 status;
	__u8 build_id[20];
	__u64 offset;
} SamplerPlace;

#define SAMPLER_PLACE_VALID 1

/*
 * Begins each record. The kernel's frames follow, then the user's, each innermost first, then the
 * place of the user's innermost, and then the raw data, padded to 8 bytes.
 */
typedef struct SamplerHeader {
	__u64 time; /* CLOCK_MONOTONIC */
	__u64 weight, address, cgroup;
	__u32 pid, tid, cpu;
	__u16 position, epoch, raw_size;
	__u8 n_kernel, n_user, n_places;
	/* No sample: perf throttled the clock for `weight`, from `address` by CLOCK_BOOTTIME. */
	__u8 is_throttling;
	__u16 copy; /* the serial number of its user stack's copy, or 0 */
	char comm[16];
} SamplerHeader;

#define SAMPLER_MAX_RECORD                                                                       \
	(sizeof(SamplerHeader) + 2 * SAMPLER_MAX_FRAMES * sizeof(__u64) + sizeof(SamplerPlace) + \
	 SAMPLER_MAX_RAW)
