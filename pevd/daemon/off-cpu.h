/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/manager.h"

/*
 * Starts or stops collecting off_cpu, by the settings and the phase. Call it when either has changed.
 * If it cannot be had, the reason is in m->off_cpu_error and all else goes on.
 */
void off_cpu_update(Manager *m);
void off_cpu_release(Manager *m);

/* Before an answer that is about off_cpu: takes in the sleeps that have not ended yet. */
int off_cpu_catch_up(Manager *m);

/* NULL if there are samples of it, or will be. */
const char *off_cpu_unavailable(const Manager *m);
