/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/* Append the numbers in a list such as "0-3,8" to `out`, as uint32_t. */
int cpus_parse(const char *list, Buffer *out);
int cpus_read_online(Buffer *out);

/* Returns a socket that becomes readable when a CPU may have come or gone. */
int cpus_watch(void);
void cpus_watch_flush(int fd);
