/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/batch.h"

#include "kernel/rings.h"

bool note_loses_processes(NoteType type, const Note *note)
{
	return (type == NOTE_SEEK && ring_kind(note->subject) == RING_SAMPLES) ||
	       (type == NOTE_SIDE_BAND_LOST && note->subject == RING_SAMPLES) ||
	       (type == NOTE_GAP && note->subject);
}

void batch_begin(Buffer *batch, const PmuStatus *status)
{
	BatchHeader header = {
		.time = status->time,
		.boottime = status->boottime,
		.phase = status->phase,
	};

	memcpy(header.phase_end, status->phase_end, sizeof(header.phase_end));
	batch->size = 0;
	buffer_put(batch, &header, sizeof(header));
}

bool batch_is_empty(const Buffer *batch)
{
	return batch->size <= sizeof(BatchHeader);
}

void batch_put(Buffer *batch, uint32_t type, const void *fixed, size_t size, const char *name,
	       uint64_t time)
{
	buffer_put_u64(batch, NO_RING);
	record_put(batch, type, fixed, size, name, time);
}

void batch_put_note(Buffer *batch, NoteType type, Note note)
{
	batch_put(batch, type, &note, sizeof(note), "", 0);
}

void batch_put_suspends(Buffer *batch, const Suspends *suspends)
{
	batch_put(batch, NOTE_SUSPENDS, suspends,
		  offsetof(Suspends, before) + suspends->n * sizeof(Moment), "", 0);
}
