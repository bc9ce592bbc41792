/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/bus-values.h"
#include "daemon/core.h"

/*
 * Tells the flight recorder which boot this is, and has pevd-recover.service started if the last boot may
 * have left something. The daemon itself never reads that memory.
 */
typedef struct Recovery Recovery;

/* It fails only for memory. */
int recovery_new(Core *core, Recovery **out);
Recovery *recovery_free(Recovery *r);

/* The Snapshot's entry, if there is a region. */
void recovery_describe(const Recovery *r, Values *v);
