/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"
#include "system/unit-watch.h"

/* The boot's jobs, as far as systemd still knows them: the last of each unit. */

/* On the real root: the one job that unit_watch_load() leaves out. */
int unit_watch_load_switch_root(UnitWatch *w);

/* Adds those that systemd has not finished. */
int unit_watch_add_pending(UnitWatch *w, Arena *arena, BootJobs *jobs);

/*
 * Adds the units' starts. The list may hold pending jobs, and failed ones from the journal; they get
 * their starts and orders, if systemd can still be asked. `has_failures` says that it holds all that
 * failed, and so that the others did not.
 */
int unit_watch_add_jobs(UnitWatch *w, bool has_failures, Arena *arena, BootJobs *jobs);
