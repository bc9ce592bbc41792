/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/drain.h"

/* Starts and stops collecting off_cpu, by the settings and the phase. If it cannot be had, all else goes on. */
typedef struct OffCpuSwitch OffCpuSwitch;

int off_cpu_switch_new(Core *core, Drain *drain, OffCpuSwitch **out);
OffCpuSwitch *off_cpu_switch_free(OffCpuSwitch *s);

/* At the start, and when the settings or the phase have changed. */
void off_cpu_switch_update(OffCpuSwitch *s);

/* Before an answer that is about off_cpu: takes in the sleeps that have not ended yet. */
int off_cpu_switch_catch_up(OffCpuSwitch *s);

/* Why there are no samples of it, and will be none; otherwise NULL. */
const char *off_cpu_switch_unavailable(const OffCpuSwitch *s);
/* The same, but only if that is for a fault. */
const char *off_cpu_switch_fault(const OffCpuSwitch *s);
