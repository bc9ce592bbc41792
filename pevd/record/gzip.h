/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/* Appends it to `out`. */
int gzip_pack(const Buffer *data, Buffer *out);
