/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/jobs.h"
#include "daemon/off-cpu.h"

/*
 * Feeds the history. A minute gets its milestone at its first drain, so no timer is needed for that: a
 * machine on which nothing wakes the daemon just has longer slices.
 *
 * The minutes are named and stored every five minutes while something happens, and else every two hours.
 * One write costs ext4 some 40 KB, whatever is written.
 */
typedef struct Minutes Minutes;

int minutes_new(Core *core, Announcer *announcer, Drain *drain, OffCpuSwitch *off_cpu, Jobs *jobs,
		Minutes **out);
Minutes *minutes_free(Minutes *m);

/* Before the first drain, and after the settings have been read again. */
void minutes_configure(Minutes *m);

/* Replies with a file of the minutes that have not been named yet. Returns as a method handler does. */
int minutes_reply_last(Minutes *m, sd_bus_message *call, sd_bus_error *error);
/* Appends why the history does not reach the disk, if it does not. */
void minutes_put_error(const Minutes *m, Buffer *out);
