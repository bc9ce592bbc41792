/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/ingest.h"

/* What was mapped where is no longer known. Wrong names would be worse than none. */
static void lose_track(State *state, NoteType type, const Note *note)
{
	if (note_loses_processes(type, note)) {
		processes_clear(&state->processes);
		state->progress.blind_until = BLIND;
	}

	if (type == NOTE_GAP ? note->field : !note_loses_processes(type, note))
		space_clear(&state->kernel);
}

static void start_off_cpu(OffCpuTally *tally, uint64_t time)
{
	if (tally->until != 0 && time > tally->until)
		tally->gap += time - tally->until;

	tally->since = tally->since ?: time;
	tally->until = 0;
	tally->started = time;
	tally->lost_earlier = tally->lost;
}

static int add_found_process(Processes *processes, const Note *note)
{
	int r = processes_reset(processes, note->subject, note->value);

	if (r == 0 && note->field)
		processes_get(processes, note->subject)->role = ROLE_FOUND;
	return r;
}

static int ingest_note(const Ingest *in)
{
	State *state = in->state;
	Note note;

	if (record_parse(in->body, &note, sizeof(note), NULL, NULL) < 0)
		return -EBADMSG;

	switch (in->item.header.type) {
	case NOTE_SEEK:
		if (note.subject >= state->n_rings)
			return -EBADMSG;
		state->positions[note.subject] = note.value;
		state->progress.unsettled = true;
		lose_track(state, NOTE_SEEK, &note);
		return 0;
	case NOTE_SETTLED:
		state->progress.unsettled = false;
		return 0;
	case NOTE_SIDE_BAND_LOST:
		if (note.subject >= N_RING_KINDS)
			return -EBADMSG;
		state->progress.side_band_lost[note.subject] = note.value;
		lose_track(state, NOTE_SIDE_BAND_LOST, &note);
		return 0;
	case NOTE_RESCAN:
		processes_clear(&state->processes);
		if (!ingest_keeps_cgroups(in))
			table_clear(&state->cgroups);
		state->progress.blind_until = note.value;
		return 0;
	case NOTE_PROCESS:
		return add_found_process(&state->processes, &note);
	case NOTE_TALLY:
		if (!state_tally(state, note.subject) || note.field >= N_TALLY_FIELDS)
			return -EBADMSG;
		state_tally(state, note.subject)->fields[note.field] = note.value;
		return 0;
	case NOTE_GAP:
		state->progress.unsettled = true;
		lose_track(state, NOTE_GAP, &note);
		return 0;
	case NOTE_OFF_CPU_START:
		start_off_cpu(&state->off_cpu, note.value);
		return 0;
	case NOTE_OFF_CPU_SEEK:
		state->off_cpu.position = note.value;
		/* Those before it went with a checkpoint. */
		if (note.value > 0)
			state->off_cpu.since = in->batch.boottime;
		return 0;
	case NOTE_OFF_CPU_LOST:
		state->off_cpu.lost = state->off_cpu.lost_earlier + note.value;
		return 0;
	case NOTE_OFF_CPU_STOP:
		state->off_cpu.until = note.value;
		return 0;
	case NOTE_SOFT_REBOOT:
		state->soft_reboot = (SoftSpan){ note.subject, note.value, UINT64_MAX,
						 (int64_t)(in->batch.time - in->batch.boottime) };
		table_clear(&state->timeline.units);
		return 0;
	case NOTE_SOFT_REBOOT_END:
		state->soft_reboot.end = note.value;
		return 0;
	default:
		return -EBADMSG;
	}
}

int ingest_suspends(Ingest *in)
{
	uint64_t n = reader_u64(&in->body);

	in->suspends = n <= MAX_SUSPENDS ? reader_take(&in->body, n * sizeof(Moment)) : NULL;
	in->n_suspends = in->suspends ? n : 0;
	return in->suspends ? 0 : -EBADMSG;
}

static int ingest_user_stack(Ingest *in)
{
	UserStackNote note;
	const uint64_t *frames;

	reader_get(&in->body, &note, sizeof(note));
	frames = reader_take(&in->body, MIN(note.n_frames, UINT16_MAX) * sizeof(*frames));
	in->unwound = (UserStack){ .kind = STACK_AS_GIVEN };
	if (!frames || note.n_frames == 0 || note.kind >= STACK_AS_GIVEN)
		return -EBADMSG;

	in->unwound = (UserStack){
		.frames = { frames, note.n_frames },
		.kind = note.kind == STACK_WHOLE_IN_INIT ? STACK_WHOLE : note.kind,
		.is_in_init = note.kind == STACK_WHOLE_IN_INIT,
	};
	return 0;
}

static bool is_ring(const State *state, uint64_t ring)
{
	return ring == NO_RING || ring < state->n_rings ||
	       ring - OWN_RING < state->n_rings / N_RING_KINDS;
}

static int ingest_item(Ingest *in)
{
	if (in->item.ring < OWN_RING)
		in->state->positions[in->item.ring] += in->item.header.size;
	else if (in->item.header.type == NOTE_OFF_CPU)
		return ingest_off_cpu(in);
	else if (in->item.header.type == NOTE_SAMPLE)
		return ingest_sampled(in);
	else if (in->item.header.type == NOTE_SUSPENDS)
		return ingest_suspends(in);
	else if (in->item.header.type == NOTE_USER_STACK)
		return ingest_user_stack(in);
	else if (in->item.header.type >= NOTE_SEEK)
		return ingest_note(in);

	return in->item.header.type == PERF_RECORD_SAMPLE ? ingest_sample(in) :
							    ingest_side_band(in);
}

int state_apply(State *state, const void *batch, size_t size)
{
	Reader reader = reader_of(batch, size);
	Ingest in = { .state = state, .unwound.kind = STACK_AS_GIVEN };

	reader_get(&reader, &in.batch, sizeof(in.batch));
	if (reader.error || in.batch.phase > PHASE_RUNTIME)
		return -EBADMSG;

	if (in.batch.phase != PHASE_RUNTIME && !state->timeline.has_clock_offset) {
		state->timeline.clock_offset = (int64_t)(in.batch.time - in.batch.boottime);
		state->timeline.has_clock_offset = true;
	}

	while (reader.left > 0) {
		int r;

		reader_get(&reader, &in.item, sizeof(in.item));
		size = in.item.header.size - sizeof(in.item.header);
		in.body = reader_of(reader_take(&reader, size), size);
		if (reader.error || size % sizeof(uint64_t) != 0 || !is_ring(state, in.item.ring))
			return -EBADMSG;

		r = ingest_item(&in);
		if (in.item.header.type != NOTE_USER_STACK)
			in.unwound = (UserStack){ .kind = STACK_AS_GIVEN };
		if (r == -EBADMSG) {
			state->progress.malformed++;
			state->progress.unsettled = true;
		} else if (r < 0) {
			return r;
		}
	}

	return state_trim(state, in.batch.boottime);
}
