/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/*
 * Where the modules are, for a kernel that writes no records of that. These functions append to a
 * batch the records that the patched kernel would.
 *
 * Nothing says how large a module's text is. So it is taken to reach to the next thing that is known,
 * and is marked as of unknown size: only what the module's file has a symbol for gets a name.
 */

#define MODULE_NAME_SIZE 64

typedef struct ModuleScan {
	Buffer known; /* the modules that have been told of */
	Buffer loading; /* the tasks that are loading one */
	Buffer loaded; /* /proc/modules; empty until it is needed */
	Buffer expected; /* one for each record of a load that is still to come */
} ModuleScan;

void module_scan_clear(ModuleScan *s);

/* At each drain, before the others. */
void module_scan_begin(ModuleScan *s);
/* In its place, for a state that knows of no module. It reads /proc/modules at once. */
void module_scan_begin_anew(ModuleScan *s);
/* Then, for each record of a load. Only after its last one was the module where it is now. */
void module_scan_expect(ModuleScan *s, const char *name);

/*
 * Tell of the modules that are neither known nor expected. One that is still loading may have come
 * only just now, so it is left out unless `all` is set.
 */
void module_scan_others(ModuleScan *s, Buffer *batch, uint64_t time, bool all);

/* For the tracepoints of these names. */
void module_scan_load(ModuleScan *s, Buffer *batch, uint64_t time, uint32_t tid, const char *name);
void module_scan_initcall_start(ModuleScan *s, Buffer *batch, uint64_t time, uint32_t tid,
				uint64_t function);
void module_scan_initcall_finish(ModuleScan *s, Buffer *batch, uint64_t time, uint32_t tid);
