/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/announce.h"
#include "daemon/finder.h"
#include "daemon/keeper.h"
#include "daemon/unwinding.h"

/*
 * When to drain. On a quiet machine there is no timer at all, and a few records wake the daemon.
 * From then until it is quiet again it drains twice a second, or when a ring is a quarter full.
 * That is often enough to see a program's file while the program still runs. A rare event always
 * wakes it at once. So does a resume: the clocks must be compared before the next suspend, and
 * pevd's own events have stopped on all CPUs but one.
 */
typedef struct Drain Drain;

/* The announcer, the finder and the keeper are run after each drain. */
int drain_new(Core *core, Announcer *announcer, Finder *finder, Keeper *keeper,
	      Unwinding *unwinding, Drain **out);
Drain *drain_free(Drain *d);

/* It is called after each drain, and must not drain itself. */
void drain_set_listener(Drain *d, void (*listener)(void *userdata), void *userdata);

/* Drains, and watches the rings from then on. Does nothing without a collector. */
int drain_start(Drain *d);
/* Also drain when this ring fills up, for as long as the caller keeps the source. */
int drain_watch_ring(Drain *d, int fd, sd_event_source **out);

/* Bring everything up to date, as before an answer. Does nothing without a collector. */
int drain_now(Drain *d);
/* The same on the way out, when nothing more is to be started or told. */
void drain_last(Drain *d);
