/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/manager.h"

/* Tells the kernel when the phases of the boot end, and the journal what the boot counted. */

void boot_start(Manager *m);
void boot_stop(Manager *m);
/* As the process ends. The kernel's events need nothing then, but pevd's own end with it. */
void boot_leave(Manager *m);

/* For each new connection to the bus. */
int boot_connect(Manager *m);
