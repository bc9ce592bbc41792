/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/rings.h"
#include "kernel/sampler.h"
#include "sources/ledger.h"
#include "sources/quirks.h"

/*
 * Ordinary perf events on one CPU, and the rings that they share. They last only as long as this
 * process does, unless they are linked to the sampler. They stop without a word when the CPU goes
 * offline.
 */

typedef struct PerfOptions {
	bool monotonic; /* stamp records with CLOCK_MONOTONIC, and not with the kernel's own clock */
	bool side_band; /* of mappings and cgroups; that of tasks is always there */
	uint64_t ring_size[N_RING_KINDS];
	int poll_fds[N_RING_KINDS]; /* epoll sets for the rings */
	Quirks quirks;
} PerfOptions;

typedef struct PerfReading {
	uint64_t value, time_enabled, lost;
} PerfReading;

typedef struct PerfEvent {
	int fd; /* -1 unless it is open */
	uint64_t identifier, sample_type;
	PerfReading last;
	bool is_limited; /* a clock that ends by itself */
	/* Of a clock whose samples are weighed by their times; see recipe_attr(). */
	bool is_timed;
	uint64_t last_sample; /* 0 if the one before the next is unknown */
	bool is_throttled; /* the kernel takes no samples of it until the CPU's next tick */
	bool awaits_last_sample; /* the one that got it throttled comes after the record of that */
} PerfEvent;

typedef struct PerfCpu {
	uint32_t cpu;
	uint64_t opened; /* by the records' clock; just before the first anchor was */
	/* Events that count nothing, to hold the rings. The first has the side band. */
	PerfEvent anchors[N_RING_KINDS];
	bool is_witness; /* the second is, for the sampler */
	Ring rings[N_RING_KINDS];
	PerfEvent events[LEDGER_MAX_EVENTS]; /* by position in the ledger */
} PerfCpu;

int perf_cpu_new(uint32_t cpu, const PerfOptions *options, uint64_t now, PerfCpu **out);
PerfCpu *perf_cpu_free(PerfCpu *c);
DEFINE_CLEANUP(PerfCpu *, perf_cpu_free)

int perf_cpu_open(PerfCpu *c, const PerfOptions *options, uint32_t position,
		  const LedgerEvent *event, bool booting);

/*
 * The same for an event whose samples go to the sampler, in place of any that is open. With `limited`,
 * a clock stops by itself after five minutes, in case no daemon comes to end it.
 */
int perf_cpu_link(PerfCpu *c, const PerfOptions *options, Sampler *sampler, uint32_t position,
		  const LedgerEvent *event, bool booting, bool limited);
/* A tracepoint's program runs on every CPU, whichever has the event and whether or not it is online. */
int perf_link_tracepoint(const PerfOptions *options, Sampler *sampler, uint32_t position,
			 const LedgerEvent *event);

/* The position of the open event that has this identifier, or -ENOENT. */
int perf_cpu_find(const PerfCpu *c, const Ledger *ledger, uint64_t identifier);

/* Gives how far each figure has risen since the last call. */
int perf_event_read(PerfEvent *event, PerfReading *rise);
/* When its CPU's offline stopped it, or 0 if it runs. */
uint64_t perf_cpu_stopped_at(const PerfCpu *c);

/*
 * Move the records up to `until` to `out`, each behind its CPU as a uint64_t. Samples get the layout
 * of the persistent rings, with an empty comm.
 */
void perf_cpu_take(PerfCpu *c, const Ledger *ledger, uint64_t until, Buffer *out);
