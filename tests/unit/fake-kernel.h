/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/collector.h"

/* A kernel for the collector to drain. Linked first, it takes the place of sources/, pmu.c and rescan.c. */
typedef struct FakeKernel {
	Sources sources;
	Rings *rings; /* its own mapping of them */
	int ring_fds[N_RING_KINDS];
	uint64_t written[STATE_MAX_EVENTS +
			 1]; /* the samples that it says it has written, by event ID */
	void (*on_update)(void); /* may be NULL; for whenever the collector reads the clock */
} FakeKernel;

extern FakeKernel fake;

/* Starts anew, with empty rings for the status's CPUs, of its sizes. The events are borrowed. */
int fake_boot(const PmuStatus *status, PmuEvent *events, uint32_t n_events);
/* Returns -ENOSPC if the ring has no room for the records. */
int fake_publish(uint32_t cpu, RingKind kind, const Buffer *records);
