/* SPDX-License-Identifier: GPL-2.0 */
#include "sources/quirks.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#include "base/file.h"
#include "kernel/record.h"
#include "kernel/rings.h"
#include "system/cpus.h"

typedef struct MmapStart {
	struct perf_event_header header;
	MmapRecord map;
} MmapStart;

static int watch_own_mappings(bool build_id)
{
	struct perf_event_attr attr = {
		.type = PERF_TYPE_SOFTWARE,
		.size = sizeof(attr),
		.config = PERF_COUNT_SW_DUMMY,
		.exclude_kernel = true,
		.mmap = true,
		.mmap2 = true,
		.build_id = build_id,
	};

	return (int)syscall(SYS_perf_event_open, &attr, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
}

static void map_own_program(void)
{
	CLEANUP(closep) int fd = open("/proc/self/exe", O_RDONLY | O_CLOEXEC);
	void *p = fd < 0 ? MAP_FAILED : mmap(NULL, 1, PROT_READ | PROT_EXEC, MAP_PRIVATE, fd, 0);

	if (p != MAP_FAILED)
		munmap(p, 1);
}

/* The fix has been backported here and there, so try it. The younger event is served first. */
static void probe_build_ids(Quirks *q)
{
	CLEANUP(closep) int plain = watch_own_mappings(false);
	CLEANUP(closep) int asking = watch_own_mappings(true);
	MmapStart first = {}, second = {};
	size_t page = getpagesize();
	uint8_t *p;
	Ring ring;

	q->avoid_build_ids = true;
	if (plain < 0 || asking < 0)
		return;

	p = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_SHARED, plain, 0);
	if (p == MAP_FAILED)
		return;

	ring = (Ring){ (struct perf_event_mmap_page *)p, p + page, page };
	if (ioctl(asking, PERF_EVENT_IOC_SET_OUTPUT, plain) == 0)
		map_own_program();
	if (ring_head(&ring) > 0)
		ring_copy(&ring, 0, &first, sizeof(first));
	if (ring_head(&ring) > first.header.size)
		ring_copy(&ring, first.header.size, &second, sizeof(second));
	munmap(p, 2 * page);

	if (second.header.type != PERF_RECORD_MMAP2)
		return;

	q->own_device = makedev(second.map.major, second.map.minor);
	q->avoid_build_ids = !(first.header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) ||
			     second.header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID;
}

void quirks_find(Quirks *q, bool mappings)
{
	CLEANUP(buffer_clear) Buffer cgroups = {};
	CLEANUP(buffer_clear) Buffer list = {};

	*q = (Quirks){};
	if (mappings)
		probe_build_ids(q);

	/* Only a legacy hierarchy's line names its controllers. */
	q->legacy_cgroups = file_read(AT_FDCWD, "/proc/self/cgroup", &cgroups) == 0 &&
			    strstr((const char *)cgroups.data, "perf_event");

	if (file_read(AT_FDCWD, "/sys/devices/system/cpu/nohz_full", &list) == 0)
		(void)cpus_parse((const char *)list.data, &q->isolated);
}

void quirks_clear(Quirks *q)
{
	buffer_clear(&q->isolated);
}

bool quirks_is_isolated(const Quirks *q, uint32_t cpu)
{
	for (size_t i = 0; i < q->isolated.size / sizeof(cpu); i++)
		if (((const uint32_t *)q->isolated.data)[i] == cpu)
			return true;

	return false;
}
