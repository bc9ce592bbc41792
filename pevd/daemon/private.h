/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/bus-object.h"

/*
 * Serves the bus object to root on a socket of its own too, as systemd does. A boot that hangs before
 * the system bus is up is one that most needs its record.
 */
typedef struct Private Private;

int private_new(sd_event *loop, sd_id128_t server_id, BusObject *object, Private **out);
Private *private_free(Private *p);
DEFINE_CLEANUP(Private *, private_free)
