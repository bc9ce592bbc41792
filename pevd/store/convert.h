/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/*
 * Appends to `out` the tar file for a record of version 1, once that has been seen to read back. The
 * record gets `number` unless it has one. It logs nothing: whoever reads a damaged record names it.
 */
int record_convert(const char *path, int64_t number, Buffer *out);
