/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/*
 * Asks systemd whether the machine is on its way to power off, halt, reboot or kexec. Returns 1 or
 * 0, or -ETIMEDOUT after `usec`.
 */
int shutdown_is_under_way(uint64_t usec);

/* Whether PID 1 is past all jobs, and is ending the last processes. */
bool shutdown_is_final(void);
