/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/* Append all that is left of the file to `out`. A NUL follows it, outside `size`. */
int file_read_fd(int fd, Buffer *out);
int file_read(int dir_fd, const char *path, Buffer *out);

int file_write_fd(int fd, const void *data, size_t size);
/* For sysfs and /run: no atomic replacement, and no sync. `flags` add to O_WRONLY. */
int file_write(int dir_fd, const char *path, int flags, const char *text);

/* Returns a descriptor of a new file in memory that can be sealed. */
int memfd_new(const char *name);
/* Make it read-only for good, and rewind it. */
int memfd_seal(int fd);
