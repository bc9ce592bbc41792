/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/unit-starts.h"
#include "system/systemd.h"

/* Finds out from systemd when its units started, and which of them waited for which. */
typedef struct UnitWatch {
	sd_bus *bus; /* borrowed */
	Units units;
	Buffer states; /* by unit */
	Buffer orders; /* of UnitOrder */

	Buffer questions;
	size_t n_sent, n_answered;

	/* After a soft reboot, in ns. `offset` is added to each time, and those before `since` are left out. */
	uint64_t offset, since;

	bool listens; /* to the signals */
	int version; /* systemd's */
} UnitWatch;

void unit_watch_init(UnitWatch *w, sd_bus *bus);
void unit_watch_clear(UnitWatch *w);

/* All services, mounts, swaps and targets, as they are now. */
int unit_watch_load(UnitWatch *w);
/* After that: asks what each unit that has had a job is ordered after. */
int unit_watch_load_orders(UnitWatch *w);

/*
 * For the initramfs. Load them, keep up with systemd until `goal` begins to start, and mark the chain
 * that led to it. It then waits for the other units that are still starting, but not past switch-root.
 * It needs systemd's own socket, on which every change is signalled. It loads the orders too.
 */
int unit_watch_follow(UnitWatch *w, const char *goal);

/*
 * Ask for what chain_mark() needs, and mark the chain that led to `goal` between two times. With NULL it
 * leads to the unit that ended last. Units of other types are added, and their starts hold only if they
 * are on it.
 */
int unit_watch_mark_critical(UnitWatch *w, const char *goal, uint64_t from, uint64_t until);
