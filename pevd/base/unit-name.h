/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/* The names of systemd's units, as users type them. */

/*
 * As systemctl does it: "dbus" is dbus.service, "/var/log" is var-log.mount and "/dev/sda" is
 * dev-sda.device. A glob and a name with its type stay as they are. Returns NULL if out of memory.
 */
char *unit_name_complete(const char *name);

/* For a completed name or a glob. In a glob a backslash is itself, as it is in a unit's name. */
bool unit_name_matches(const char *pattern, const char *unit);
