/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/rings.h"

#include <sys/mman.h>

static size_t mapping_size(const Ring *ring)
{
	return (size_t)getpagesize() + ring->size;
}

int rings_new(const Pmu *pmu, const PmuStatus *status, Rings **out)
{
	static const PmuView views[] = { PMU_VIEW_SAMPLES, PMU_VIEW_RARE };
	CLEANUP(rings_freep) Rings *rings = malloc(sizeof(*rings));
	uint32_t n = status->n_cpus * N_RING_KINDS;

	if (!rings)
		return -ENOMEM;

	*rings = (Rings){ .fds = { -1, -1 }, .rings = calloc(n, sizeof(Ring)) };
	if (!rings->rings)
		return -ENOMEM;

	for (; rings->n < n; rings->n++)
		rings->rings[rings->n].size = status->ring_size[ring_kind(rings->n)];

	for (RingKind kind = 0; kind < N_RING_KINDS; kind++) {
		if (status->ring_size[kind] == 0)
			continue;

		rings->fds[kind] = pmu_open_view(pmu, views[kind], 0);
		if (rings->fds[kind] < 0)
			return rings->fds[kind];
	}

	*out = TAKE_PTR(rings);
	return 0;
}

Rings *rings_free(Rings *rings)
{
	if (!rings)
		return NULL;

	for (uint32_t i = 0; i < rings->n; i++)
		if (rings->rings[i].control)
			munmap(rings->rings[i].control, mapping_size(&rings->rings[i]));
	for (RingKind kind = 0; kind < N_RING_KINDS; kind++)
		closep(&rings->fds[kind]);
	free(rings->rings);
	free(rings);
	return NULL;
}

int rings_map(Rings *rings)
{
	int r = 0;

	for (uint32_t i = 0; i < rings->n; i++) {
		Ring *ring = &rings->rings[i];
		size_t size = mapping_size(ring);
		uint8_t *p;

		if (ring->control || ring->size == 0)
			continue;

		p = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, rings->fds[ring_kind(i)],
			 (off_t)size * ring_cpu(i));
		if (p == MAP_FAILED) {
			if (errno != ENODEV)
				r = negative_errno();
			continue;
		}

		ring->control = (struct perf_event_mmap_page *)p;
		ring->data = p + getpagesize();
		rings->n_mapped++;
	}

	return r;
}

int rings_set_watermark(Rings *rings, RingKind kind, uint32_t bytes)
{
	return ioctl(rings->fds[kind], PMU_IOC_WATERMARK, &bytes) < 0 ? negative_errno() : 0;
}
