/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/* The names that a JIT compiler has listed for some addresses, in lines of "START SIZE NAME". */
typedef struct PerfMap {
	Buffer places, names;
} PerfMap;

/*
 * These fill a zeroed PerfMap for `addresses`, an array of uint64_t, and fail only for want of memory.
 * The second reads the kept copy of a process's map, if there is one.
 */
int perf_map_parse(PerfMap *m, const void *text, size_t size, const Buffer *addresses);
int perf_map_load(PerfMap *m, const char *identity, const Buffer *addresses);
void perf_map_clear(PerfMap *m);

/* From the last line that holds the address; or NULL. */
const char *perf_map_name(const PerfMap *m, uint64_t address);
