/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"

/*
 * Finds in /proc the process that a shutdown is waiting for. Each of these changes `out` only if there is
 * one, and then has its strings in the arena. None touches a file system that may hang.
 */

/* Of a unit that runs a command: that of `pid`, or with 0 its oldest. */
void stop_task_of_command(Arena *arena, const char *cgroup, uint32_t pid, StopTask *out);
/* Of a unit whose processes have been told to end. With NULL, of the whole machine. */
void stop_task_of_survivors(Arena *arena, const char *cgroup, StopTask *out);
/* One that has its folder, its program or an open file below that mount point. */
void stop_task_of_mount(Arena *arena, const char *where, StopTask *out);
