/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <limits.h>

#include "base/macro.h"

/*
 * Format one of the system's own paths, such as /proc/kallsyms, below $PEVD_SYSROOT if that is set.
 * The paths of sampled files are never moved. Returns `out`, which is empty if the path is too
 * long: that names no file, so callers need no check of their own.
 */
char *sysroot_path(char out[PATH_MAX], const char *format, ...) PRINTF(2, 3);
