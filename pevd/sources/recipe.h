/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "config/settings.h"
#include "kernel/abi.h"
#include "kernel/counter.h"

/* How pevd itself runs an event that the kernel has not created. It is stored as it is. */
typedef struct Recipe {
	uint32_t type; /* PERF_TYPE_SOFTWARE or PERF_TYPE_TRACEPOINT */
	uint32_t software; /* a PERF_COUNT_SW_* */
	uint64_t period, hz, boot_hz; /* all 0 if it only counts */
} Recipe;

/*
 * Describes the event as the kernel would, but for its ID and its start. Returns -EINVAL if it cannot
 * run, and -ENOENT if its tracepoint may yet appear; the event's `error` then says why.
 */
int recipe_make(const EventSetting *setting, Recipe *out, PmuEvent *event);

/* Whether recipe_make() would find it now. */
bool recipe_has_tracepoint(const EventSetting *setting);

static inline bool recipe_is_clock(const Recipe *r)
{
	return r->type == PERF_TYPE_SOFTWARE &&
	       (r->software == PERF_COUNT_SW_CPU_CLOCK || r->software == PERF_COUNT_SW_TASK_CLOCK);
}

/* The tracepoints whose hits are the event's, for counter_start(). Returns false if there are none. */
bool recipe_tracepoints(const Recipe *r, const PmuEvent *event, char room[static 256],
			const char *out[COUNTER_MAX_TRACEPOINTS + 1]);

/*
 * For perf_event_open(), but for what all events share.
 *
 * A timer that is late skips periods, and perf says nothing of it. So a fast clock is timed: it samples
 * the idle task too, a sample stands for the time since the one before it, and the idle task's are
 * dropped afterwards. A slow clock does without, so that it costs an idle machine only its timer.
 */
int recipe_attr(const Recipe *r, const PmuEvent *event, bool booting, struct perf_event_attr *out);
/* The period or, for hz= of what is no clock, the frequency. */
uint64_t recipe_rate(const Recipe *r, bool booting);

/* The field of a tracepoint's record that a hit counts for, or NULL if it counts for 1. */
const char *recipe_weight_field(const PmuEvent *event);

bool recipe_is_default_clock(const Recipe *r, const PmuEvent *event);
