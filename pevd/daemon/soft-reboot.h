/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/core.h"
#include "model/totals.h"

/*
 * Marks off a soft reboot within the runtime phase: its samples in the state, and its counts in the files
 * of model/totals.h. These need the collector, and log why they fail.
 */

/* Once its start is known, before the first drain. A later process takes up where the last one was. */
void soft_reboot_enter(Core *core);
/* Saves the counts as they stand, for a record of the soft reboot before it has finished. */
void soft_reboot_note(Core *core);
void soft_reboot_finish(Core *core);

/* Into zeroed ones. It logs nothing. */
int soft_reboot_load(const Core *core, Totals *begin, Totals *end);
