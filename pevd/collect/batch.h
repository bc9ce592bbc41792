/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "kernel/record.h"
#include "kernel/suspends.h"

/*
 * A batch is the only way in which the collected state changes: a BatchHeader, and then records in
 * time order, each behind a BatchItem. Most are copied from the rings. The others are notes, by
 * which pevd tells the state what it has found out or done. Since applying a batch depends on
 * nothing else, the checkpoint can store batches as they are and replay them.
 */

typedef struct BatchHeader {
	uint64_t time, boottime; /* one moment, by the records' clock and by CLOCK_BOOTTIME */
	uint64_t phase, phase_end[N_BOOT_PHASES];
} BatchHeader;

/* The ring of a record that came from none. */
#define NO_RING UINT64_MAX
/* With its CPU, that of a sample from pevd's own perf rings, which end with the process. */
#define OWN_RING (UINT64_C(1) << 32)

typedef struct BatchItem {
	uint64_t ring;
	struct perf_event_header header;
} BatchItem;

/* Record types. The numbers are part of the checkpoint's format. */
typedef enum NoteType {
	NOTE_SEEK = 0x10000, /* ring `subject` goes on at `value`; what was before it is missed */
	NOTE_SETTLED, /* each event's TALLY_MISSED has been brought up to date */
	NOTE_SIDE_BAND_LOST, /* the RingKind `subject` has lost `value` records in all */
	NOTE_RESCAN, /* all processes follow, as found by `value` on the records' clock */
	NOTE_PROCESS, /* `subject` exists, with `value` threads; its name is no number if `field` */
	NOTE_TALLY, /* the TallyField `field` of event `subject` is `value` */
	NOTE_OFF_CPU, /* no Note, but a record's length in its ring and an OffCpuRecord */
	NOTE_OFF_CPU_START, /* the records are from `value` on; see OffCpuTally */
	NOTE_OFF_CPU_SEEK, /* their ring goes on at `value` */
	NOTE_OFF_CPU_LOST, /* the programs have lost `value` records since their start */
	NOTE_OFF_CPU_STOP, /* they end at `value` */
	NOTE_GAP, /* samples went unseen; and side band if `subject`, and modules if `field` */
	NOTE_SUSPENDS, /* no Note, but the Suspends that the rest of the batch may lie before */
	NOTE_SAMPLE, /* no Note, but a record of the pinned sampler; see sampled.h */
	NOTE_USER_STACK, /* no Note, but a UserStackNote for the sample or sleep that follows */
	NOTE_SOFT_REBOOT, /* the one with the number `subject` began at `value` */
	NOTE_SOFT_REBOOT_END, /* it finished at `value` */
} NoteType;

typedef struct Note {
	uint32_t subject, field;
	uint64_t value;
} Note;

/* The numbers are part of the checkpoint's format. */
typedef enum StackKind {
	STACK_CUT,
	STACK_WHOLE,
	STACK_WHOLE_IN_PLACE, /* all its frames are in the file of the sampler's place */
	STACK_WHOLE_IN_INIT, /* by the mappings of PID 1, of which its process is a fork */
	STACK_AS_GIVEN, /* in no note: the item had none */
} StackKind;

/* The frames follow, innermost first. They take the place of those that the kernel gave. */
typedef struct UserStackNote {
	uint32_t n_frames, kind;
} UserStackNote;

/* Whether it says that records of tasks and mappings have gone unseen. */
bool note_loses_processes(NoteType type, const Note *note);

static inline size_t batch_item_size(const BatchItem *item)
{
	return sizeof(item->ring) + item->header.size;
}

static inline Reader batch_body(const BatchItem *item)
{
	return reader_of(item + 1, item->header.size - sizeof(item->header));
}

/* Empties the batch first. */
void batch_begin(Buffer *batch, const PmuStatus *status);
bool batch_is_empty(const Buffer *batch);

/* A record in the kernel's format that does not come from a ring; see record_put(). */
void batch_put(Buffer *batch, uint32_t type, const void *fixed, size_t size, const char *name,
	       uint64_t time);
void batch_put_note(Buffer *batch, NoteType type, Note note);
void batch_put_suspends(Buffer *batch, const Suspends *suspends);
