/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/sleeps.h"

#include "base/clock.h"

typedef struct Item {
	uint64_t length; /* in the ring */
	OffCpuRecord record;
} Item;

void sleeps_read(const BpfRing *ring, uint64_t position, const PmuStatus *status, Buffer *items)
{
	uint64_t now = status->boottime - clock_time_suspended(), next = position;
	Reader raw;

	for (; bpf_ring_next(ring, &next, &raw); position = next) {
		size_t size = MIN(raw.left, sizeof(OffCpuRecord));
		OffCpuHeader *header;
		Item item;

		item.length = next - position;
		item.record.header = (OffCpuHeader){};
		memcpy(&item.record, raw.data, size);

		header = &item.record.header;
		if (header->end > now)
			break;

		header->start = clock_convert(header->start, now, status->time);
		header->end = clock_convert(header->end, now, status->time);
		batch_put(items, NOTE_OFF_CPU, &item, sizeof(item.length) + size, "",
			  header->start + (header->end - header->start) / 2);
	}
}
