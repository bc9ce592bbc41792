// SPDX-License-Identifier: GPL-2.0
#include "fake-kernel.h"

#include "base/file.h"
#include "collect/rescan.h"

FakeKernel fake = { .ring_fds = { -1, -1 } };

int fake_boot(const PmuStatus *status, PmuEvent *events, uint32_t n_events)
{
	rings_free(fake.rings);
	for (RingKind kind = 0; kind < N_RING_KINDS; kind++)
		closep(&fake.ring_fds[kind]);

	fake = (FakeKernel){
		.sources = { .status = *status, .events = events, .n_events = n_events },
		.ring_fds = { -1, -1 },
	};
	fake.sources.status.n_rings = 0;

	for (RingKind kind = 0; kind < N_RING_KINDS; kind++) {
		uint64_t size = status->ring_size[kind];

		fake.sources.status.n_rings += size > 0 ? status->n_cpus : 0;
		fake.ring_fds[kind] = memfd_new("rings");
		if (fake.ring_fds[kind] < 0 ||
		    ftruncate(fake.ring_fds[kind],
			      (off_t)(status->n_cpus * (getpagesize() + size))) < 0)
			return negative_errno();
	}

	return rings_new(NULL, &fake.sources.status, &fake.rings) ?: rings_map(fake.rings);
}

int fake_publish(uint32_t cpu, RingKind kind, const Buffer *records)
{
	Ring *ring = &fake.rings->rings[cpu * N_RING_KINDS + kind];
	size_t at = ring_head(ring) % ring->size, first = MIN(records->size, ring->size - at);

	if (ring_head(ring) + records->size - ring_tail(ring) > ring->size)
		return -ENOSPC;

	memcpy((uint8_t *)ring->data + at, records->data, first);
	memcpy((uint8_t *)ring->data, records->data + first, records->size - first);
	ring->control->data_head += records->size;
	return 0;
}

int pmu_open_view(const Pmu *pmu, PmuView view, uint32_t event)
{
	return dup(fake.ring_fds[view == PMU_VIEW_RARE]);
}

int own_records_read(OwnRecords *r, Sources *sources, Buffer *items)
{
	return -ENOSYS;
}

void own_records_init(OwnRecords *r)
{
}

void own_records_clear(OwnRecords *r)
{
}

int sources_sync(Sources *sources)
{
	return 0;
}

int sources_update(Sources *sources)
{
	if (fake.on_update)
		fake.on_update();
	return 0;
}

int sources_read_counts(Sources *sources, const PmuEvent *event, PmuCount *total)
{
	*total = (PmuCount){ .written = fake.written[event->id] };
	return 0;
}

void rescan_system(Buffer *batch, uint64_t time)
{
}
