/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* What the patches' <linux/perf_persistent.h> says, for building against any kernel's headers. */

#include <linux/perf_event.h>
#include <sys/ioctl.h>

#include "model/phase.h"
#include "model/share.h"

#define PMU_SYSFS "/sys/bus/event_source/devices/persistent"

#define PMU_VIEW_SHIFT 32

typedef enum PmuView {
	PMU_VIEW_COUNTER,
	PMU_VIEW_STATUS,
	PMU_VIEW_EVENTS,
	PMU_VIEW_COUNTS,
	PMU_VIEW_SAMPLES,
	PMU_VIEW_RARE,
	PMU_VIEW_FUNCTIONS,
	PMU_VIEW_TIMES,
	PMU_VIEW_WAITS,
	PMU_VIEW_STACKS,
	PMU_VIEW_FLIGHT,
	PMU_VIEW_LAST_FLIGHT,
} PmuView;

typedef enum RingKind {
	RING_SAMPLES,
	RING_RARE,
	N_RING_KINDS,
} RingKind;

#define PMU_STATUS_OFF 0x1

/* Times are by the clock that stamps records, but for `boottime`. */
typedef struct PmuStatus {
	uint32_t flags, phase, n_cpus, n_events;
	uint64_t time, boottime, start, phase_end[N_BOOT_PHASES];
	uint64_t ring_size[N_RING_KINDS], n_rings, side_band_lost[N_RING_KINDS];
	uint64_t n_functions, calls_missed;
	uint64_t reserved[5];
} PmuStatus;

#define PMU_EVENT_NS 0x1
#define PMU_EVENT_RARE 0x2
#define PMU_EVENT_HARDWARE 0x4
#define PMU_EVENT_NOHZ 0x8 /* it takes no samples on the isolated CPUs, of which there are some */
/* Never from the kernel. The PREEMPT_RT patches add a field to those that all tracepoints have. */
#define PMU_EVENT_LONG_HEADER 0x80000000

typedef struct PmuEvent {
	uint32_t id; /* counts from 1; 0 if it does not run */
	uint32_t flags;
	uint64_t sample_type, since;
	uint64_t reserved[5];
	char name[64], definition[256], error[128];
} PmuEvent;

typedef struct PmuCount {
	uint64_t value, phase_end[N_BOOT_PHASES], written, lost;
	uint64_t reserved[2];
} PmuCount;

typedef struct PmuShares {
	Share now, phase_end[N_BOOT_PHASES];
} PmuShares;

typedef enum PmuTime {
	PMU_TIME_CALLS,
	PMU_TIME_TOTAL,
	PMU_TIME_SELF,
	PMU_TIME_SLEEP,
	N_PMU_TIMES,
} PmuTime;

typedef struct PmuFunction {
	char name[128];
	uint64_t time[N_PMU_TIMES], phase_end[N_BOOT_PHASES][N_PMU_TIMES];
} PmuFunction;

#define PMU_COMM_SIZE 16

#define PMU_IOC_WATERMARK _IOW('$', 0x40, uint32_t)

#define PMU_IOC_STACKS_SIZE _IOW('$', 0x44, uint32_t)
/* Where the page with the head of that ring has its size. */
#define PMU_STACKS_SIZE_OFFSET 8
