/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/snapshot.h"
#include "record/record.h"
#include "system/boot-wait.h"
#include "system/running-boot.h"

/* Makes the running boot's record. These log why they fail. */

typedef struct Recorder {
	/* From recorder_wait(). */
	BootWait wait;
	bool has_waited;
	BootEnd end;
	Snapshot snapshot;
	RunningBoot running; /* the marks in `wait` are by CLOCK_BOOTTIME after a soft reboot */

	/* From recorder_make(). The boot is the snapshot's, and has all parts but the record's. */
	Boot *collected; /* as record/collected.h has it; NULL if pevd collects nothing */
	Record record;
} Recorder;

/* On a zeroed one. With a deadline of 0 the boot is taken as it stands. */
int recorder_wait(Recorder *rec, uint64_t deadline_ns);

#define MISSED_SOFT_REBOOT \
	"This is a soft reboot whose start pevd has not seen, so it has no record."

/* Whether systemd has had a soft reboot that pevd knows nothing of. Such a boot has no record. */
bool recorder_missed_soft_reboot(const Recorder *rec);
/* `earlier` is a record of this boot with its owners, or NULL. */
int recorder_make(Recorder *rec, const Boot *earlier);
/* Lets the boot refer to its waits, if it has any, or else to those of `earlier`. */
int recorder_load_waits(Recorder *rec, Boot *earlier);
/* Fills in what it can find of a source that has its name and its `pid`. */
void recorder_find_source(const Recorder *rec, Arena *arena, BootSource *source);
void recorder_clear(Recorder *rec);

/*
 * What can be told of the running boot without pevd or systemd: the machine, when it started,
 * and whether it is a soft reboot.
 */
void recorder_add_machine(Boot *boot);
