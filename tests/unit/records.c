// SPDX-License-Identifier: GPL-2.0
#include "records.h"

#include <inttypes.h>
#include <sys/mman.h>

PmuEvent events[N_EVENTS] = {
	{ .id = CLOCK, .sample_type = PERF_SAMPLE_CALLCHAIN },
	{ .id = FAULTS, .sample_type = PERF_SAMPLE_ADDR },
	{ .id = OOM, .sample_type = PERF_SAMPLE_RAW, .flags = PMU_EVENT_RARE },
};

Buffer pending;
PmuStatus status;

State *new_state(void)
{
	State *state = NULL;

	status = (PmuStatus){ .phase = PHASE_RUNTIME };
	assert_ok(state_new(events, N_EVENTS, N_CPUS, &state));
	return state;
}

void write_hit(Buffer *out, const Hit *hit)
{
	struct perf_event_header header = {
		.type = PERF_RECORD_SAMPLE,
		.misc = hit->ip && hit->ip < KERNEL_TEXT ? PERF_RECORD_MISC_USER :
							   PERF_RECORD_MISC_KERNEL,
	};
	uint64_t event = hit->event ?: CLOCK;
	size_t start = out->size, depth = 0;
	char comm[PMU_COMM_SIZE] = {};

	buffer_extend(out, sizeof(header));
	buffer_put_u64(out, event);
	buffer_put_u64(out, hit->ip ?: KERNEL_TEXT);
	buffer_put(out, (uint32_t[]){ hit->pid, hit->tid ?: hit->pid }, 2 * sizeof(uint32_t));
	buffer_put_u64(out, hit->time);
	if (event == FAULTS)
		buffer_put_u64(out, hit->address);
	buffer_put_u64(out, hit->weight ?: 1);
	if (event == CLOCK) {
		while (depth < ELEMENTSOF(hit->chain) && hit->chain[depth])
			depth++;
		buffer_put_u64(out, depth);
		buffer_put(out, hit->chain, depth * sizeof(uint64_t));
	}
	if (event == OOM)
		buffer_put(out, (uint32_t[]){ sizeof(hit->pid), hit->pid }, 2 * sizeof(uint32_t));
	buffer_put_u64(out, hit->cgroup);
	if (hit->comm)
		memcpy(comm, hit->comm, strnlen(hit->comm, sizeof(comm)));
	buffer_put(out, comm, sizeof(comm));

	header.size = out->size - start;
	memcpy(out->data + start, &header, sizeof(header));
}

static Buffer *begun(void)
{
	if (pending.size == 0)
		batch_begin(&pending, &status);
	return &pending;
}

void put_hit(Hit hit)
{
	buffer_put_u64(begun(), hit.cpu * N_RING_KINDS);
	write_hit(&pending, &hit);
}

void put_record(uint32_t type, uint16_t misc, const void *fixed, size_t size, const char *name)
{
	size_t start = begun()->size;

	batch_put(&pending, type, fixed, size, name, status.time);
	((BatchItem *)(pending.data + start))->header.misc = misc;
}

void put_note(NoteType type, Note note)
{
	batch_put_note(begun(), type, note);
}

void put_exec(uint32_t pid, const char *path, uint64_t start)
{
	MmapRecord map = { .pid = pid, .start = start, .size = 0x1000, .prot = PROT_EXEC };

	map.inode = 7;
	put_record(PERF_RECORD_COMM, PERF_RECORD_MISC_COMM_EXEC, &(CommRecord){ pid, pid },
		   sizeof(CommRecord), "name");
	put_record(PERF_RECORD_MMAP2, PERF_RECORD_MISC_USER, &map, sizeof(map), path);
}

void apply(State *state)
{
	begun();
	assert_ok(state_apply(state, pending.data, pending.size));
	pending.size = 0;
}

const char *stack_text(const Profile *p, Entry entry)
{
	static Buffer text;
	uint32_t path[16];
	size_t n = 0;

	for (uint32_t id = entry.key.stack; id != STACK_ROOT && n < ELEMENTSOF(path);
	     id = profile_frame(p, id).caller)
		path[n++] = id;

	text.size = 0;
	while (n-- > 0) {
		Frame frame = profile_frame(p, path[n]);

		buffer_printf(&text, "%s+0x%" PRIx64 "%s",
			      profile_string(p, profile_object(p, frame.object)->key.name),
			      frame.offset - (frame.object == OBJECT_KERNEL ? KERNEL_TEXT : 0),
			      n > 0 ? ";" : "");
	}

	return (const char *)text.data;
}
