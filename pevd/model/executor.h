/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/waits.h"

/*
 * From version 255 on, systemd starts each command through systemd-executor, which it runs as
 * /proc/self/fd/N. The kernel therefore calls that task "N", until it takes the name of its command. A
 * user's program can have such a name too, so the two are told apart by how they came to run.
 */

#define MANAGER_NAME "systemd"
#define EXECUTOR_NAME "systemd-executor"

/* Whether it is a number, written as that of a descriptor is. */
bool could_name_executor(const char *comm);

bool actor_is_executor(const BootWaits *waits, const BootActor *actor);
