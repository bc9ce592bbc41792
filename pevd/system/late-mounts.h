/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <limits.h>
#include <systemd/sd-bus.h>

#include "base/macro.h"

/* Whether a folder, such as one in /var, has its disk yet. The paths are absolute and plain. */

/* An automount counts. */
bool is_mount_point(const char *path);

/*
 * Finds a mount point on the way to the folder that systemd knows of, and that has nothing mounted on
 * it. What is written under that would be hidden later. False also if systemd does not tell.
 */
bool late_mount_find(sd_bus *systemd, const char *folder, char out[PATH_MAX]);

/* Whether the folder can be written to, or made by adding at most `n_missing` names. */
bool late_mount_is_writable(const char *folder, int n_missing);

/* Returns a descriptor that has POLLPRI after each mount and remount, or -1. */
int late_mount_watch(void);
