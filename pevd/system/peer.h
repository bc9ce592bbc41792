/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "base/macro.h"

/* Connect straight to a program's own socket, which works where there is no system bus. */
int peer_connect(const char *path, sd_bus **out);
/* Waits until the other side has answered the connection, which sd-bus would do for 90 s. */
int peer_await(sd_bus *bus, uint64_t patience_ns);

/* It soon gives up, for systemd listens on the bus's socket long before there is a bus. */
int peer_connect_system_bus(sd_bus **out);
