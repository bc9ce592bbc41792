/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/bus-methods.h"

/* Serves org.pevd.Manager1, as config/org.pevd.Manager1.xml describes it, while the connection lasts. */
int bus_object_serve(BusObject *object, sd_bus *bus);
/* What only the recorder calls, and so is only on the private socket. */
int bus_object_serve_recorder(BusObject *object, sd_bus *bus);
