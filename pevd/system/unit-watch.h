/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "system/systemd.h"
#include "system/units.h"

/* Finds out from systemd when its units started, and which of them waited for which. */
typedef struct UnitWatch {
	sd_bus *bus; /* borrowed */
	Units units;
	Buffer states; /* by unit */
	Buffer orders; /* pairs of units */

	Buffer questions;
	size_t n_sent, n_answered;

	bool listens; /* to the signals */
	bool follows; /* asks each unit what it is ordered after */
	int version; /* systemd's */
} UnitWatch;

void unit_watch_init(UnitWatch *w, sd_bus *bus);
void unit_watch_clear(UnitWatch *w);

/* All services, mounts and swaps, as they are now. */
int unit_watch_load(UnitWatch *w);

/*
 * Load them, with all that they and `goal` are ordered after, and keep up with systemd until `last`
 * begins to start. That unit is left out. It needs systemd's own socket, on which every change is
 * signalled. The chain to `goal` can then be marked even if systemd is gone.
 */
int unit_watch_follow(UnitWatch *w, const char *goal, const char *last);

/*
 * Mark the chain of After= that led to `goal` between two times, each unit being the last that the
 * next one waited for. With NULL it leads to the unit that ended last. Units of other types that are
 * on it are added.
 */
int unit_watch_mark_critical(UnitWatch *w, const char *goal, uint64_t from, uint64_t until);
