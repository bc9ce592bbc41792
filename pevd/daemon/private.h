/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/manager.h"

/*
 * Serves the bus object to root on a socket of its own too, as systemd does. A boot that hangs before
 * the system bus is up is one that most needs its record.
 */

int private_start(Manager *m);
void private_stop(Manager *m);
