/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/manager.h"

/* Holds the name on the system bus whenever there is one. Nothing here ever waits for it. */

int bus_start(Manager *m);
void bus_stop(Manager *m);
