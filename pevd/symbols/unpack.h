/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/* All that naming ever unpacks goes through here. */

typedef struct Packing Packing;

/* For ".xz", ".zst" or ".gz"; otherwise NULL. */
const Packing *packing_of(const char *suffix);

/* Into an empty buffer. Returns -EBADMSG for damage. If the file is past a limit, it logs that. */
int unpack(int fd, const char *path, const Packing *packing, Buffer *out);
/*
 * The same for `size` bytes of a file, and without a word. Returns -EFBIG if they hold more than `limit`,
 * and -E2BIG if they need too large a window.
 */
int unpack_part(int fd, uint64_t offset, uint64_t size, const Packing *packing, size_t limit,
		Buffer *out);
