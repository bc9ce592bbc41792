/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/* The latest hits of one recorded event. Each event has its own, so a burst evicts no other's. */

/* Once it holds more than this, the older half goes. */
#define RARE_LOG_MAX_BYTES (256 << 10)

typedef struct RareLog {
	Buffer items;
	uint64_t first, end; /* sequence numbers; those before `first` have been dropped */
} RareLog;

typedef struct RareHit {
	uint64_t sequence, time; /* CLOCK_BOOTTIME */
	uint32_t cpu;
	Reader raw;
} RareHit;

void rare_log_clear(RareLog *log);
int rare_log_add(RareLog *log, uint64_t time, uint32_t cpu, const void *raw, size_t size);

/* Oldest first:  for (Reader r = rare_log_walk(log); rare_log_next(&r, &hit);)  */
Reader rare_log_walk(const RareLog *log);
bool rare_log_next(Reader *walk, RareHit *out);

void rare_log_encode(const RareLog *log, Buffer *out);
int rare_log_decode(RareLog *log, Reader *in);
