/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

typedef enum ShutdownKind {
	SHUTDOWN_NONE,
	SHUTDOWN_FULL, /* to power off, halt, reboot or kexec */
	SHUTDOWN_SOFT,
} ShutdownKind;

/* Asks systemd whether it is shutting down. Returns the kind, or -ETIMEDOUT after `usec`. */
int shutdown_is_under_way(uint64_t usec);

/* Whether PID 1 is past all jobs, and is ending the last processes. */
bool shutdown_is_final(void);
