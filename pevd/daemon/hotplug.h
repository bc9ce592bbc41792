/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/drain.h"

/* When a CPU comes or goes, has pevd's own events opened on it and the bus told. */
typedef struct Hotplug Hotplug;

int hotplug_new(const Core *core, Drain *drain, Announcer *announcer, Hotplug **out);
Hotplug *hotplug_free(Hotplug *h);
DEFINE_CLEANUP(Hotplug *, hotplug_free)
