/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/record.h"

#include <limits.h>

int record_parse_sample(Reader body, uint64_t sample_type, Sample *out)
{
	*out = (Sample){};

	reader_u64(&body); /* the identifier */
	out->ip = reader_u64(&body);
	out->pid = reader_u32(&body);
	out->tid = reader_u32(&body);
	out->time = reader_u64(&body);
	if (sample_type & PERF_SAMPLE_ADDR)
		out->address = reader_u64(&body);
	out->weight = reader_u64(&body);

	if (sample_type & PERF_SAMPLE_CALLCHAIN) {
		uint64_t n = reader_u64(&body);

		out->n_chain = MIN(n, UINT16_MAX);
		out->chain = reader_take(&body, out->n_chain * sizeof(uint64_t));
	}

	if (sample_type & PERF_SAMPLE_RAW) {
		out->raw_size = reader_u32(&body);
		out->raw = reader_take(&body, out->raw_size);
	}

	out->cgroup = reader_u64(&body);
	reader_get(&body, out->comm, PMU_COMM_SIZE);

	return body.error;
}

int record_parse(Reader body, void *fixed, size_t size, const char **name, uint64_t *time)
{
	RecordId id;
	size_t between;

	reader_get(&body, fixed, size);
	if (body.error || body.left < sizeof(id))
		return -EBADMSG;

	between = body.left - sizeof(id);
	if (name) {
		if (!memchr(body.data, '\0', between))
			return -EBADMSG;
		*name = (const char *)body.data;
	}

	memcpy(&id, body.data + between, sizeof(id));
	if (time)
		*time = id.time;
	return 0;
}

void record_put(Buffer *out, uint32_t type, const void *fixed, size_t size, const char *name,
		uint64_t time)
{
	size_t length = strnlen(name, PATH_MAX), padding = 8 - length % 8;
	struct perf_event_header header = {
		.type = type,
		.size = sizeof(header) + size + length + padding + sizeof(RecordId),
	};
	uint8_t *room =
		buffer_extend(out, sizeof(header) + size + length + padding + sizeof(RecordId));

	if (!room)
		return;

	room = mempcpy(room, &header, sizeof(header));
	room = mempcpy(room, fixed, size);
	memset(room + length + padding - 8, 0, 8);
	memcpy(room, name, length);
	memcpy(room + length + padding, &(RecordId){ .time = time }, sizeof(RecordId));
}

void record_fields(const PmuEvent *event, const Sample *sample, void *out, size_t size,
		   size_t alignment)
{
	size_t common = event->flags & PMU_EVENT_LONG_HEADER ? 12 : 8;
	size_t offset = (common + alignment - 1) / alignment * alignment;

	memset(out, 0, size);
	if (sample->raw_size > offset)
		memcpy(out, (const uint8_t *)sample->raw + offset,
		       MIN(sample->raw_size - offset, size));
}
