/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/abi.h"

/* The default event whose samples say who ran. */
#define PMU_CLOCK_EVENT "cpu_clock"
/* The name under which a problem with function timing is listed. */
#define PMU_GRAPH_PARAMETER "perf_persistent_graph"
#define PMU_LOCKDOWN_REASON "the kernel withholds all but counts under lockdown=confidentiality"
/* Never from the kernel. It samples this event, but lockdown keeps the samples from us. */
#define PMU_EVENT_WITHHELD 0x40000000

/* The kernel's persistent events: their definitions, counts and phases. */
typedef struct Pmu {
	uint32_t type;
	int status_fd, functions_fd;
	/* Then every event appears to be only counted, and `events` lists what is withheld. */
	bool locked_down;
	PmuStatus status; /* as of the last pmu_update() */

	/* Every definition, in the kernel's order; those that run have rising IDs. */
	PmuEvent *events;
	uint32_t n_events;
	int *count_fds; /* by position in `events` */
} Pmu;

/* Returns -EOPNOTSUPP on a kernel without the patches. */
int pmu_new(Pmu **out);
Pmu *pmu_free(Pmu *pmu);
DEFINE_CLEANUP(Pmu *, pmu_free)

/* Returns a descriptor. `event` is 0 for all but PMU_VIEW_COUNTS and PMU_VIEW_TIMES. */
int pmu_open_view(const Pmu *pmu, PmuView view, uint32_t event);

/* The same, for a process that wants nothing else of the PMU. */
int pmu_open_alone(PmuView view);

int pmu_update(Pmu *pmu);

/* For each CPU, of the event at this position. */
int pmu_read_counts(Pmu *pmu, uint32_t position, PmuCount *counts);
/* Of a hardware event, added up over the CPUs. */
int pmu_read_shares(const Pmu *pmu, const PmuEvent *event, PmuShares *total);
/* Allocates status.n_functions of them. */
int pmu_read_functions(const Pmu *pmu, PmuFunction **out);

Share pmu_share_in(const PmuStatus *status, const PmuShares *shares, PhaseRange phases);

/* Takes PHASE_INITRD or PHASE_USERSPACE. Ending one twice does no harm. */
int pmu_end_phase(Phase phase);

static inline bool pmu_event_is_tracepoint(const PmuEvent *event)
{
	return event->definition[strcspn(event->definition, ":,")] == ':' &&
	       !startswith(event->definition, "ftrace:");
}

/* Whether every sample of it is kept, with its fields. */
static inline bool pmu_event_is_recorded(const PmuEvent *event)
{
	return (event->flags & PMU_EVENT_RARE) && (event->sample_type & PERF_SAMPLE_RAW);
}
