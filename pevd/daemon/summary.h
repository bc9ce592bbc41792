/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/drain.h"

/*
 * Writes a summary to the journal at the settings' interval, and when the loop ends because the
 * machine shuts down. Each begins where the last that journald took ended, so one that cannot be
 * sent is not kept: the next covers its span too.
 */
typedef struct Summary Summary;

/* The core must have a collector. */
int summary_new(const Core *core, Drain *drain, Summary **out);
Summary *summary_free(Summary *s);
DEFINE_CLEANUP(Summary *, summary_free)

/* After the settings have changed. */
void summary_reschedule(Summary *s);
