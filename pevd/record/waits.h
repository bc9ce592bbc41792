/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"
#include "model/selection.h"
#include "model/timeline.h"

/*
 * Gives a boot its waits: reads the log that the request tells of, and names what is in it. The boot
 * has its initcalls, in the timeline's order, and its modules. `view` is from pmu_open_alone(PMU_VIEW_WAITS).
 *
 * If the log cannot be read, the boot lists why among what is unavailable, and that is no failure.
 */
int boot_add_waits(Boot *boot, Reader *request, int view, Profile *p, const Timeline *timeline,
		   const FrameNamer *frames);
