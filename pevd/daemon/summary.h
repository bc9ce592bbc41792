/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/manager.h"

/*
 * Writes a summary to the journal at the settings' interval, and when the loop ends because the
 * machine shuts down. Each begins where the last that journald took ended, so one that cannot be
 * sent is not kept: the next covers its span too.
 */

/* These do nothing without a collector. */
int summary_start(Manager *m);
void summary_stop(Manager *m);
/* After the settings have changed. */
void summary_reschedule(Manager *m);
