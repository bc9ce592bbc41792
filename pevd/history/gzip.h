/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "history/why.h"

/*
 * Append the file's content to `out`, unpacked if it is gzip, and close `fd`. Returns 1 if a
 * checksum has vouched for it, and 0 for a plain file.
 */
int gzip_read(int fd, size_t limit, Buffer *out, Why *why);
int gzip_pack(const Buffer *data, Buffer *out);
