/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/copy-ring.h"

#include <sys/mman.h>

#include "kernel/bpf.h"
#include "kernel/task-layout.h"

#define MIN_BPF_SIZE (256 << 10)
#define MAX_BPF_SIZE (4 << 20)
/* The last daemon's pevd-unwind has the kernel's ring until it has died too. */
#define BUSY_TRIES 20
#define BUSY_STEP_USEC 5000

static void unmap(CopyRing *ring)
{
	if (ring->tail)
		munmap(ring->tail, getpagesize());
	if (ring->head)
		munmap((void *)ring->head, getpagesize());
	*ring = (CopyRing){ .fd = ring->fd };
}

void copy_ring_close(CopyRing *ring)
{
	unmap(ring);
	closep(&ring->fd);
	*ring = COPY_RING_NONE;
}

static int map(CopyRing *ring)
{
	static uint64_t last_id;
	size_t page = getpagesize();
	void *p = mmap(NULL, page, PROT_READ | PROT_WRITE, MAP_SHARED, ring->fd, 0);

	if (p == MAP_FAILED)
		return negative_errno();
	ring->tail = p;

	p = mmap(NULL, page, PROT_READ, MAP_SHARED, ring->fd, (off_t)page);
	if (p == MAP_FAILED)
		return negative_errno();

	ring->head = p;
	ring->id = ++last_id;
	return 0;
}

static int map_kernels(CopyRing *ring)
{
	int r = map(ring);

	if (r == 0)
		memcpy(&ring->size, (const uint8_t *)ring->head + PMU_STACKS_SIZE_OFFSET,
		       sizeof(ring->size));
	return r;
}

int copy_ring_open_kernel(CopyRing *ring, const Pmu *pmu)
{
	int r = pmu_open_view(pmu, PMU_VIEW_STACKS, 0);

	for (int i = 0; i < BUSY_TRIES && r == -EBUSY; i++) {
		usleep(BUSY_STEP_USEC);
		r = pmu_open_view(pmu, PMU_VIEW_STACKS, 0);
	}
	if (r < 0)
		return r;

	*ring = (CopyRing){ .fd = r };
	r = map_kernels(ring);

	/* It is freed when it has had no reader for long. */
	return r == -ENODEV ? copy_ring_resize(ring, UINT32_C(1) << 31) : r;
}

int copy_ring_resize(CopyRing *ring, uint32_t size)
{
	if (ioctl(ring->fd, PMU_IOC_STACKS_SIZE, &size) < 0)
		return negative_errno();

	unmap(ring);
	return map_kernels(ring);
}

/* A 128th of the memory. */
static uint32_t bpf_size(void)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	uint32_t size = MAX_BPF_SIZE;

	while (size > MIN_BPF_SIZE && size > memory / 128)
		size /= 2;
	return size;
}

int copy_ring_prepare(struct bpf_object *object)
{
	TaskLayout layout = task_layout_find();
	int n_cpus = layout.stack ? libbpf_num_possible_cpus() : 1;
	int r = n_cpus < 0 ? n_cpus : bpf_resize(object, "copy_scratch", n_cpus);

	r = r ?: bpf_resize(object, "copies", layout.stack ? bpf_size() : MIN_BPF_SIZE);
	return r     ?:
		       bpf_map__set_initial_value(bpf_object__find_map_by_name(object, ".rodata"),
						  &layout, sizeof(layout));
}

int copy_ring_open_pinned(CopyRing *ring, const char *path)
{
	struct bpf_map_info info = {};
	int r;

	*ring = (CopyRing){ .fd = bpf_obj_get(path) };
	r = ring->fd < 0 ? ring->fd :
			   bpf_obj_get_info_by_fd(ring->fd, &info, &(uint32_t){ sizeof(info) });
	ring->size = info.max_entries;
	return r ?: map(ring);
}
