/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/batch.h"
#include "collect/checkpoint.h"
#include "collect/own-records.h"
#include "collect/user-stacks.h"
#include "kernel/off-cpu.h"
#include "kernel/rings.h"

/* Whoever unwinds user stacks. Copies that are there at `begin` are not needed after `end`. */
typedef struct StackSource {
	void (*begin)(void *userdata);
	UnwindCall unwind;
	void (*end)(void *userdata);
	void *userdata;
} StackSource;

/*
 * Takes each record from the rings exactly once. A batch is applied to the state and committed to
 * the checkpoint, and only then does the kernel get its room back. Wherever the process dies, the
 * next one finds each record either in the checkpoint or still in its ring, and the checkpoint's
 * positions say which. So switch-root, a restart and a crash need no code of their own.
 */
typedef struct Collector {
	Sources *sources; /* borrowed */
	Rings *rings;
	OwnRecords own;
	OffCpu *off_cpu; /* NULL unless it is being collected */
	const StackSource *stacks; /* borrowed; without it the kernel's chains stand as they are */
	State *state;
	Checkpoint checkpoint;
	Buffer batch;

	/* By the records' clock. */
	uint64_t next_rescan, next_commit;
	int commit_error, map_error; /* the last, so that each is logged once */
} Collector;

/* Logs why it fails. The folder is borrowed. */
int collector_new(Sources *sources, int dir_fd, const uint8_t boot_id[16], Collector **out);
Collector *collector_free(Collector *c);
DEFINE_CLEANUP(Collector *, collector_free)

/*
 * Takes all that the rings held when it was called, and updates the sources' status. Returns the
 * number of bytes. After an error the collector must not be used.
 */
ssize_t collector_drain(Collector *c);
/* Whether it wants another drain soon, even if nothing is written. */
bool collector_has_work(const Collector *c);

/* Frees what it keeps only to save time. */
void collector_shed(Collector *c);

int collector_set_tally(Collector *c, const PmuEvent *event, TallyField field, uint64_t value);
/* Likewise for any other note. */
int collector_note(Collector *c, NoteType type, Note note);

/* Takes it over, also when it fails. */
int collector_start_off_cpu(Collector *c, OffCpu *source);
/* Takes the last records, and ends the programs. */
int collector_stop_off_cpu(Collector *c);

/* The samples that the kernel could not write, plus those that pevd has missed. */
static inline uint64_t collector_lost(const Collector *c, const PmuEvent *event,
				      const PmuCount *total)
{
	return total->lost + state_tally(c->state, event->id)->fields[TALLY_MISSED];
}
