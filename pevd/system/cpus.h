/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/* Append the numbers in a list such as "0-3,8" to `out`, as uint32_t. */
int cpus_parse(const char *list, Buffer *out);
int cpus_read_online(Buffer *out);
/* There is at least one, and there can be holes between them. */
int cpus_read_possible(Buffer *out);
/* One more than the highest of a list that is not empty. */
uint32_t cpus_limit(const Buffer *cpus);
/* Moves values, one for each CPU of the list, to the CPUs' numbers. The holes get 0. */
void cpus_spread(const Buffer *cpus, uint64_t *values);

/* Returns a socket that becomes readable when a CPU may have come or gone. */
int cpus_watch(void);
void cpus_watch_flush(int fd);
