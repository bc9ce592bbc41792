/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "model/snapshot.h"

/* The daemon's replies, as the model. These log why they fail. */

/* Replaces the snapshot, which may be zeroed. */
int live_read_snapshot(sd_bus_message *reply, Snapshot *out);
/* These add to the boot. The first leaves out the counts of an event that it lacks. */
int live_read_counts(sd_bus_message *reply, Boot *boot, Phase phase);
int live_read_functions(sd_bus_message *reply, Arena *arena, BootFunctions *out);
