/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/boot.h"
#include "daemon/bus-object.h"

/*
 * Holds the name on the system bus whenever there is one, and serves the object there. The announcer
 * and the boot are told of each connection. Nothing here ever waits for the bus.
 */
typedef struct Bus Bus;

int bus_new(sd_event *loop, BusObject *object, Announcer *announcer, Boot *boot, Bus **out);
Bus *bus_free(Bus *b);
DEFINE_CLEANUP(Bus *, bus_free)
