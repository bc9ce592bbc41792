/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/ingest.h"

#include "kernel/off-cpu-abi.h"

/* When the phase or the soft reboot that this time lies in ends, or a soft reboot begins. */
static uint64_t next_border(const Ingest *in, Phase phase, uint64_t time)
{
	const SoftSpan *soft = &in->state->soft_reboot;

	if (phase < in->batch.phase)
		return in->batch.phase_end[phase];

	return time < soft->start ? soft->start : time < soft->end ? soft->end : UINT64_MAX;
}

static int add_sleep(const Ingest *in, struct EntryKey *key, uint64_t start, uint64_t end)
{
	State *state = in->state;
	UnitTimes times = { .key.unit = key->unit };
	uint64_t first = start;

	key->minute = profile_minute(ingest_boottime(in, end));

	/* A sleep is cut where it crosses into another phase, and is a sample of the first. */
	while (start < end) {
		Phase phase = ingest_phase(in, start);
		uint64_t until = MIN(end, next_border(in, phase, start));

		key->phase = phase;
		key->soft_reboot = ingest_soft_reboot(in, start);
		times.key.phase = ingest_recorded_phase(key);
		times.blocked = until - start;
		if (profile_add_entry(state->profile, key, until - start, start == first) < 0 ||
		    (times.key.phase != PHASE_RUNTIME &&
		     timeline_add_unit_times(&state->timeline, &times) < 0))
			return -ENOMEM;
		start = until;
	}

	state->off_cpu.samples++;
	return 0;
}

/* It is not known when the task ran, only that it was before `start`. So this takes it as late as can be. */
static int add_awake_time(const Ingest *in, uint32_t unit, OffCpuHeader header)
{
	uint64_t end = header.start;

	for (int phase = ingest_phase(in, end); phase >= 0 && header.running + header.waiting > 0;
	     phase--) {
		uint64_t room = phase > 0 ? end - MIN(end, in->batch.phase_end[phase - 1]) :
					    UINT64_MAX;
		UnitTimes times = { .key = { unit, phase }, .running = MIN(header.running, room) };

		times.waiting = MIN(header.waiting, room - times.running);
		if (phase != PHASE_RUNTIME &&
		    timeline_add_unit_times(&in->state->timeline, &times) < 0)
			return -ENOMEM;

		header.running -= times.running;
		header.waiting -= times.waiting;
		end -= MIN(end, room);
	}

	return 0;
}

/* Likewise, for the part of that time which lies in the soft reboot. */
static int add_soft_awake_time(const Ingest *in, uint32_t unit, OffCpuHeader header)
{
	const SoftSpan *soft = &in->state->soft_reboot;
	uint64_t end = MIN(header.start, soft->end), later = header.start - end;
	uint64_t room = end - MIN(end, soft->start), ran_later = MIN(header.running, later);
	UnitTimes times = { .key = { unit, PHASE_USERSPACE },
			    .running = MIN(header.running - ran_later, room) };

	times.waiting =
		MIN(header.waiting - MIN(header.waiting, later - ran_later), room - times.running);
	return times.running + times.waiting > 0 ?
		       timeline_add_unit_times(&in->state->timeline, &times) :
		       0;
}

int ingest_off_cpu(const Ingest *in)
{
	State *state = in->state;
	Reader body = in->body;
	char comm[PMU_COMM_SIZE + 1] = "";
	const uint64_t *frames;
	OffCpuHeader header;
	struct EntryKey key;
	uint32_t unit;
	int stack, task;

	state->off_cpu.position += reader_u64(&body);
	reader_get(&body, &header, sizeof(header));
	frames = reader_take(&body, (header.n_kernel + header.n_user) * sizeof(*frames));
	if (body.error || header.cpu >= state->n_rings / N_RING_KINDS)
		return -EBADMSG;

	unit = ingest_unit(state, header.cgroup);
	if ((state->soft_reboot.number ? add_soft_awake_time : add_awake_time)(in, unit, header) <
	    0)
		return -ENOMEM;
	if (header.start >= header.end)
		return 0;

	memcpy(comm, header.comm, PMU_COMM_SIZE);
	task = ingest_task_name(in, header.pid, header.tid, header.start, comm);
	stack = ingest_stack(in, header.pid, header.start,
			     (Frames){ frames + header.n_kernel, header.n_user },
			     (Frames){ frames, header.n_kernel });
	if (stack < 0 || task < 0)
		return -ENOMEM;

	key = (struct EntryKey){
		.stack = stack,
		.task = task,
		.unit = unit,
		.event = OFF_CPU_EVENT_ID,
		.cpu = header.cpu,
		.initcall = timeline_find_open(&state->timeline, header.tid),
	};
	return add_sleep(in, &key, header.start, header.end);
}
