/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/clock.h"
#include "sources/own.h"

/* For own.c: opens, reads and closes the events' perf side on each CPU, as the CPUs come and go. */

static inline uint32_t own_n_cpus(const Own *o)
{
	return o->ledger.head.n_cpus;
}

static inline bool own_needs_perf(const LedgerEvent *event)
{
	return event->event.sample_type || !event->by_bpf;
}

/* The records' clock, which only the status can tell, a moment after that was read. */
static inline uint64_t own_time_now(const PmuStatus *status)
{
	return status->time + clock_now(CLOCK_BOOTTIME) - status->boottime;
}

/* For a new event, which runs if it does on any CPU. */
int own_cpus_open(Own *o, uint32_t position, const PmuStatus *status);
/* Reads each CPU's counts, and opens what is not open on those that are `online`. */
void own_cpus_sync(Own *o, const Buffer *online, const PmuStatus *status);
/* Opens the events with boot_hz= again, at their lasting rate. */
void own_cpus_end_boot_rate(Own *o, const PmuStatus *status);
