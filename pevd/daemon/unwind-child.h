/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <systemd/sd-event.h>

#include "collect/user-stacks.h"
#include "kernel/copy-ring.h"

/*
 * Runs pevd-unwind, and waits for its answers. If it dies or hangs, another takes its place, and is kept
 * from the file that it was reading.
 */
typedef struct UnwindChild {
	sd_event *loop; /* borrowed */
	sd_event_source *process; /* NULL unless it runs */
	int socket;
	UnwindProgress *progress;
	uint64_t ring_ids[N_COPY_SOURCES]; /* of those that it has */

	Table refused;
	uint64_t starts_due; /* by CLOCK_MONOTONIC; see may_start() */
	char fault[160]; /* why the last call failed; empty if it did not */
} UnwindChild;

void unwind_child_init(UnwindChild *c, sd_event *loop);
void unwind_child_clear(UnwindChild *c);

/* The request needs its flags and what is to be released. A ring without an ID counts as none. */
int unwind_child_call(UnwindChild *c, UnwindRequest request,
		      const CopyRing *const rings[N_COPY_SOURCES], const UnwindQuestion *question,
		      Buffer *results);
