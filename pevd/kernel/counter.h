/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/*
 * A count of tracepoints by a pinned BPF program. Its map has a place for every possible CPU, so
 * neither hotplug nor the daemon's end can touch it. It is known by its event's name.
 */

#define COUNTER_MAX_TRACEPOINTS 2

/* Starts one from zero, in place of any of that name. The list ends in NULL, and has no systems. */
int counter_start(const char *name, const char *const *tracepoints, bool weighted);

typedef struct Counter Counter;

/* Returns -ENOENT if it does not run. */
int counter_open(const char *name, Counter **out);
Counter *counter_free(Counter *c);
DEFINE_CLEANUP(Counter *, counter_free)

/* One value for each possible CPU, with no room left for a number that is not possible. */
int counter_read(Counter *c, uint64_t *values);
