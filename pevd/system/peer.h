/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-bus.h>

#include "base/macro.h"

/* Connect straight to a program's own socket, which works where there is no system bus. */
int peer_connect(const char *path, sd_bus **out);
