/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"
#include "system/running-boot.h"

/*
 * Adds the start jobs of this boot that failed, timed out or lost a dependency. systemd keeps nothing
 * of a device that never came, so they are taken from its messages. Only their ends are known.
 * Returns -ENODATA if there is no journal.
 */
int job_failures_add(const RunningBoot *running, Arena *arena, BootJobs *jobs);
