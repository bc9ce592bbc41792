/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "path/path.h"

/* A boot as a trace for Perfetto. docs/trace.md lists its tracks. */

/* What is added to the boot's times, so that none is negative. */
int64_t trace_offset(const Boot *boot);

/* The path is the boot's own, or NULL if that has no waits. `out` is spilled as it fills. */
int trace_put(const Boot *boot, Path *path, Buffer *out);
