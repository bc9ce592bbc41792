/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <stdint.h>

/*
 * How a profile holds its frames and entries, which are most of the daemon's memory. What many of them
 * share is kept once, and what is seldom large is kept aside when it is. Every value fits, exactly.
 */

/* 4 GiB of one object. */
typedef struct Zone {
	struct ZoneKey {
		uint32_t object, offset_high;
	} key;
} Zone;

/* Below this a frame's `zone` is an object, and stands for its first 4 GiB. */
#define FIRST_ZONE (UINT32_C(1) << 31)

typedef struct PackedFrame {
	struct PackedFrameKey {
		uint32_t offset_low, zone, caller;
	} key;
} PackedFrame;

typedef struct Context {
	struct ContextKey {
		uint32_t task, unit, address_high;
		uint16_t event, minute_high;
		uint32_t phase : 8, initcall : 16, soft_reboot : 8;
	} key;
	uint32_t task_weight; /* its position, plus 1; 0 until there is one */
} Context;

typedef struct LargeSum {
	uint64_t weight, samples;
} LargeSum;

/* As `samples`, it says that `weight` is the position of a LargeSum. */
#define SUM_IS_LARGE UINT32_MAX

typedef struct PackedEntry {
	struct PackedEntryKey {
		uint32_t stack, context, address_low;
		uint16_t minute_low, cpu;
	} key;
	uint32_t weight, samples;
} PackedEntry;
