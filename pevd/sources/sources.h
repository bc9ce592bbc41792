/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/pmu.h"
#include "sources/clocks.h"
#include "sources/own.h"

/*
 * All of this boot's events, whoever runs them: the kernel's persistent ones, and pevd's own. On a
 * stock kernel the status is made up here, and the records' clock is CLOCK_MONOTONIC.
 */

#define SOURCES_MAX_EVENTS (2 * LEDGER_MAX_EVENTS)

typedef struct Sources {
	Pmu *pmu; /* NULL on a stock kernel */
	Own *own; /* NULL if the boot parameters turn everything off */
	PmuStatus status; /* as of the last sources_update() */
	Clocks clocks; /* likewise; unused without `own` */

	/* With those that do not run. More can be added, and none moves. */
	PmuEvent *events;
	uint32_t n_events, max_events;
	uint32_t n_running; /* the highest ID */
	bool awaits_module; /* a configured tracepoint is not there yet */
	bool awaits_init; /* it is, but a module is still loading */

	PmuCount *counts; /* by CPU, for the event that was read last */
} Sources;

/* By the kernel's command line. */
bool sources_are_turned_off(void);

/* With the events that ran before, and no new one yet. The folder is borrowed. It logs why it fails. */
int sources_new(int dir_fd, const uint8_t boot_id[16], const Settings *settings, Sources **out);
Sources *sources_free(Sources *s);
DEFINE_CLEANUP(Sources *, sources_free)

/* Start what the settings ask for and does not run. An event that cannot is listed with its reason. */
int sources_configure(Sources *s, const Settings *settings);

/* Whether a tracepoint that was awaited has appeared, so that it is worth configuring again. */
bool sources_have_news(const Sources *s, const Settings *settings);

int sources_update(Sources *s);
/* Also brings pevd's own events up to date, which interrupts every CPU that has any. */
int sources_sync(Sources *s);
/* Takes PHASE_INITRD or PHASE_USERSPACE. Ending one twice does no harm. */
int sources_end_phase(Sources *s, Phase phase);

const PmuEvent *sources_find_event(const Sources *s, const char *name);
/* NULL for one of the kernel's. */
const LedgerEvent *sources_own_event(const Sources *s, const PmuEvent *event);

/* Fills s->counts, and `total` with their sum. */
int sources_read_counts(Sources *s, const PmuEvent *event, PmuCount *total);
/* Read it after the count, so that it covers all of that. */
int sources_read_shares(const Sources *s, const PmuEvent *event, PmuShares *total);
/* When it began, by CLOCK_BOOTTIME; 0 is perf init. */
uint64_t sources_since(const Sources *s, const PmuEvent *event);
/* As own_read_gaps(). The kernel's events have gaps only in their samples, on isolated CPUs. */
GapTotal sources_read_gaps(const Sources *s, const PmuEvent *event, Buffer *out);
/* Whether it began only after these phases, so that it has no count in them. */
bool sources_began_after(const Sources *s, const PmuEvent *event, PhaseRange phases);
