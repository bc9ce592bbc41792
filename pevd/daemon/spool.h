/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/core.h"

/*
 * Named minutes wait in /run until pevd-history.service has stored them. The daemon never touches the
 * disk, so one that is slow, full or away cannot hold it up.
 */

/* Adds what the worker wrote, for the time until `end`. If the spool is full, the oldest goes. */
int spool_add(const Core *core, uint64_t end, int fd);
void spool_remove(void);

typedef struct SpoolSize {
	size_t n, bytes;
	uint64_t oldest; /* the end of its minutes, by CLOCK_BOOTTIME */
} SpoolSize;

SpoolSize spool_size(void);
