/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/sampled.h"

uint64_t sampled_start(const BpfRing *ring, const SampledPosition *applied)
{
	return applied->ring_id == ring->id && bpf_ring_holds(ring, applied->position) ?
		       applied->position :
		       bpf_ring_tail(ring);
}

bool sampled_read(const Sampler *sampler, SamplerRing ring, uint64_t position, uint64_t until,
		  int64_t offset, Buffer *items)
{
	const BpfRing *source = &sampler->rings[ring];
	unsigned long head = bpf_ring_head(source);
	struct {
		SampledItem item;
		SamplerHeader header;
		uint8_t rest[SAMPLER_MAX_RECORD - sizeof(SamplerHeader)];
	} copy;

	while ((unsigned long)position != head) {
		const SamplerConfig *config;
		Reader record;

		if (!bpf_ring_next(source, &position, &record))
			return false;

		reader_get(&record, &copy.header, sizeof(copy.header));
		if (copy.header.time > until)
			break;

		config = sampler_find_config(sampler, &copy.header);
		copy.item =
			(SampledItem){ { position, source->id }, ring, config ? config->id : 0 };
		copy.header.time += offset;
		record.left = MIN(record.left, sizeof(copy.rest));
		memcpy(copy.rest, record.data, record.left);
		batch_put(items, NOTE_SAMPLE, &copy, sizeof(copy) - sizeof(copy.rest) + record.left,
			  "", copy.header.time);
	}

	return true;
}

int sampled_parse(Reader body, SampledItem *item, SamplerRecord *record, Sample *sample)
{
	const SamplerHeader *header = &record->header;

	reader_get(&body, item, sizeof(*item));
	if (sampler_parse(body, record) < 0)
		return -EBADMSG;

	*sample = (Sample){
		.pid = header->pid,
		.tid = header->tid,
		.time = header->time,
		.address = header->address,
		.weight = header->weight,
		.cgroup = header->cgroup,
		.raw = record->raw,
		.raw_size = header->raw_size,
	};
	memcpy(sample->comm, header->comm, PMU_COMM_SIZE);
	return 0;
}
