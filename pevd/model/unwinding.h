/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/space.h"

/*
 * What the daemon and pevd-unwind say to each other over a stream. The daemon never reads a copy of a
 * stack: it hands over the rings, says whose stacks it wants, and gets addresses of code back.
 */

/* A deeper stack is cut. */
#define UNWIND_MAX_CALLERS 511
#define UNWIND_MAX_REQUEST (64 << 20)

typedef enum CopySource {
	COPIES_KERNEL,
	COPIES_SAMPLER,
	COPIES_SLEEPS,
	N_COPY_SOURCES,
} CopySource;

typedef struct UnwindRing {
	uint64_t id; /* changes when it is another ring; 0 if there is none */
	uint64_t size;
	uint64_t release; /* with UNWIND_RELEASE, where its tail is about to be */
} UnwindRing;

enum {
	UNWIND_BOOTING = 1 << 0, /* the system's own files may stay open */
	UNWIND_RELEASE = 1 << 1,
	UNWIND_HAS_RINGS = 1 << 2, /* a descriptor for each ring comes with the request */
};

/* The Regions follow, then the jobs, and then the files. Sizes are in bytes. */
typedef struct UnwindRequest {
	uint64_t flags;
	UnwindRing rings[N_COPY_SOURCES];
	uint64_t regions_size, jobs_size, files_size;
} UnwindRequest;

/*
 * A Region's object is a position among the files. Each of those is an identity, a space and a name,
 * and ends in a NUL. One that is empty must be left alone.
 */

/* The frames that the kernel found by frame pointers follow, innermost first. There is at least one. */
typedef struct UnwindJob {
	uint64_t key; /* of its StackCopy; 0 if it has none */
	uint32_t pid, tid;
	uint32_t first_region, n_regions;
	uint16_t source;
	uint16_t continues; /* the sleep has not ended, so its copy will be asked for again */
	uint32_t n_chain;
} UnwindJob;

/*
 * The reply is its size as a uint64_t, and then one of these for each job. The callers follow each,
 * innermost first. Like a return address, each is 1 more than an address within the call.
 */
typedef struct UnwindResult {
	uint32_t n_callers;
	uint32_t is_whole; /* the last of them is where the thread began */
} UnwindResult;

#define UNWIND_NO_FILE UINT32_MAX

/* In memory that both have mapped, so that the daemon can tell what went wrong. */
typedef struct UnwindProgress {
	volatile uint32_t steps;
	volatile uint32_t file; /* that is being read, or UNWIND_NO_FILE */
} UnwindProgress;
