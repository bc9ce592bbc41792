/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/* All that naming ever unpacks goes through here. */

typedef struct Packing Packing;

/* For ".xz", ".zst" or ".gz"; otherwise NULL. */
const Packing *packing_of(const char *suffix);

/* Into an empty buffer. Returns -EBADMSG for damage. If the file is past a limit, it logs that. */
int unpack(int fd, const char *path, const Packing *packing, Buffer *out);
