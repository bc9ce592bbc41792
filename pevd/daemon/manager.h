/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-event.h>

#include "base/macro.h"

/*
 * Makes the daemon's parts and joins them. Each part keeps its own state, and is given the parts that
 * it uses, which outlive it. It uses only those in the rows above its own:
 *
 *   core                              the settings, the sources and the collector
 *   waits                             the log of the boot's waits
 *   announce, finder, keeper, jobs    who is told of what has been collected
 *   drain                             when to collect
 *   off-cpu, summary, hotplug         what else makes it drain
 *   boot, minutes, bus-object         the phases; the history; the methods
 *   bus, private                      the connections
 */
typedef struct Manager Manager;

/* Logs why it fails. */
int manager_new(sd_event *loop, int dir_fd, Manager **out);
Manager *manager_free(Manager *m);
DEFINE_CLEANUP(Manager *, manager_free)

/* Reads the settings again. */
void manager_reload(Manager *m);
/* Once the loop has ended. The kernel's events need nothing then, but pevd's own end with the process. */
void manager_leave(Manager *m);
