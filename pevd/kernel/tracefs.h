/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/*
 * Append a tracepoint's file, such as "format", whether or not tracefs is mounted. The tracepoint is
 * "system:name", and ends at a comma if there is one.
 */
int tracefs_read(const char *tracepoint, const char *file, Buffer *out);
