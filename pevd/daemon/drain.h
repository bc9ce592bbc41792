/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/manager.h"

/*
 * When to drain. On a quiet machine there is no timer at all, and a few records wake the daemon.
 * From then until it is quiet again it drains twice a second, or when a ring is a quarter full.
 * That is often enough to see a program's file while the program still runs. A rare event always
 * wakes it at once. So does a resume: the clocks must be compared before the next suspend, and
 * pevd's own events have stopped on all CPUs but one.
 */

int drain_start(Manager *m);
void drain_stop(Manager *m);
/* Also drain when the collector's ring of off_cpu records fills up. */
int drain_watch_off_cpu(Manager *m);

/* Bring everything up to date, as before an answer. Does nothing without a collector. */
int drain_now(Manager *m);
/* The same on the way out, when nothing more is to be started or told. */
void drain_last(Manager *m);
