/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <sys/types.h>

#include "base/buffer.h"

/* What pevd's own perf events have to allow for on this machine. */
typedef struct Quirks {
	/*
	 * Once one event has been given a mapping's build ID, older kernels flag the next event's
	 * record as having one too. "perf record CMD" then loses its names, or crashes.
	 */
	bool avoid_build_ids;
	dev_t own_device; /* as a mapping's record has it for pevd's program; 0 if unknown */

	/* perf's controller is on a legacy hierarchy, whose IDs are not those of systemd's units. */
	bool legacy_cgroups;

	Buffer isolated; /* the nohz_full CPUs, as uint32_t */
} Quirks;

/* What cannot be found out gets the value that does no harm. `mappings` asks for the first two. */
void quirks_find(Quirks *q, bool mappings);
void quirks_clear(Quirks *q);

bool quirks_is_isolated(const Quirks *q, uint32_t cpu);
