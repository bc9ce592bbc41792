/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "daemon/core.h"

/*
 * Tells the journal what the running boot counted, and what it waited for. The time is systemd's, in
 * CLOCK_MONOTONIC. `causes` is the recorder's call, or NULL.
 */
int boot_entry_send(Core *core, uint64_t finished_ns, sd_bus_message *causes);
