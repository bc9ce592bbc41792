/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/wait-log.h"

#include <fcntl.h>
#include <sys/statvfs.h>

#include "base/clock.h"
#include "base/file.h"
#include "kernel/bpf-ring.h"
#include "kernel/wait-programs.h"

/* As the patched kernel has it: a share of the memory, and room for five million switches. */
#define MEMORY_SHARE 16
#define MAX_SIZE (UINT64_C(384) << 20)
/* Until the daemon says otherwise. */
#define FIRST_SECONDS 60

struct WaitLog {
	int view; /* the patched kernel's */

	int dir_fd, ring_fd, control_fd, totals_fd;
};

static int open_programs(WaitLog *log, bool may_start, const char **step)
{
	int r = 0;

	if (!wait_programs_are_pinned()) {
		/* Its positions would be those of another ring. */
		(void)unlinkat(log->dir_fd, WAIT_LOG_FILE, 0);
		r = may_start ? wait_programs_start(clock_now(CLOCK_MONOTONIC) +
							    FIRST_SECONDS * NSEC_PER_SEC,
						    step) :
				-ENODEV;
	}
	if (r < 0)
		return r;

	*step = "open the BPF ring in " WAIT_PINS;
	log->ring_fd = bpf_obj_get(WAIT_PINS "/records");
	log->control_fd = bpf_obj_get(WAIT_PINS "/control");
	log->totals_fd = bpf_obj_get(WAIT_PINS "/totals");
	return MIN(log->ring_fd, MIN(log->control_fd, log->totals_fd));
}

int wait_log_open(const Pmu *pmu, int dir_fd, bool may_start, WaitLog **out, const char **step)
{
	CLEANUP(wait_log_closep) WaitLog *log = malloc(sizeof(*log));
	int r;

	*step = "open the kernel's log";
	if (!log)
		return -ENOMEM;

	*log = (WaitLog){ -1, dir_fd, -1, -1, -1 };
	r = pmu ? log->view = pmu_open_view(pmu, PMU_VIEW_WAITS, 0) : -EINVAL;
	/* A kernel may have the patches of a time before the log. */
	if (r == -EINVAL)
		r = open_programs(log, may_start, step);
	if (r < 0)
		return r;

	*out = TAKE_PTR(log);
	return 0;
}

WaitLog *wait_log_close(WaitLog *log)
{
	if (!log)
		return NULL;

	closep(&log->view);
	closep(&log->ring_fd);
	closep(&log->control_fd);
	closep(&log->totals_fd);
	free(log);
	return NULL;
}

int wait_log_fd(const WaitLog *log)
{
	return log->ring_fd;
}

/* It can only be moved while it has not come. */
static int set_end(const WaitLog *log, uint64_t end)
{
	WaitControl control;
	int r = bpf_map_lookup_elem(log->control_fd, &(uint32_t){ 0 }, &control);

	if (r < 0 || control.end <= clock_now(CLOCK_MONOTONIC))
		return r;

	control.end = end;
	return bpf_map_update_elem(log->control_fd, &(uint32_t){ 0 }, &control, 0);
}

/* The boot needs /run too, so half of that stays free. */
static bool has_room(int fd, uint64_t size)
{
	uint64_t memory = (uint64_t)sysconf(_SC_PHYS_PAGES) * getpagesize();
	struct statvfs fs;

	return size < MIN(memory / MEMORY_SHARE, MAX_SIZE) && fstatvfs(fd, &fs) == 0 &&
	       fs.f_bavail >= fs.f_blocks / 2;
}

/* The ring is mapped only for so long, or it would count as the daemon's memory. */
static int copy_ring(const WaitLog *log, uint64_t *size)
{
	CLEANUP(closep)
	int fd = openat(log->dir_fd, WAIT_LOG_FILE, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
	CLEANUP(bpf_ring_close) BpfRing ring = BPF_RING_NONE;
	int r = fd < 0 ? negative_errno() : bpf_ring_open(&ring, WAIT_PINS "/records");
	uint64_t tail;

	if (r < 0)
		return r;

	*size = tail = bpf_ring_tail(&ring);
	for (Reader record; bpf_ring_next(&ring, size, &record);)
		;

	r = lseek(fd, (off_t)tail, SEEK_SET) < 0 ? negative_errno() : 0;
	while (r == 0 && tail < *size) {
		Reader bytes = bpf_ring_bytes(&ring, tail, *size);

		r = file_write_fd(fd, bytes.data, bytes.left);
		tail += bytes.left;
	}
	if (r < 0)
		return r;

	bpf_ring_set_tail(&ring, tail);
	return has_room(fd, tail) ? 0 : -ENOSPC;
}

static int save(WaitLog *log, uint64_t *size)
{
	int r = copy_ring(log, size);

	return r == -ENOSPC ? wait_log_stop(log) : r;
}

int wait_log_save(WaitLog *log)
{
	return save(log, &(uint64_t){ 0 });
}

int wait_log_status(WaitLog *log, WaitStatus *out)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC), size = 0;
	WaitControl control;
	WaitTotals totals;
	int r;

	if (log->view >= 0)
		return ioctl(log->view, WAIT_IOC_STATUS, out) < 0 ? negative_errno() : 0;

	r = bpf_map_lookup_elem(log->totals_fd, &(uint32_t){ 0 }, &totals) ?: save(log, &size);
	r = r ?: bpf_map_lookup_elem(log->control_fd, &(uint32_t){ 0 }, &control);
	if (r == 0)
		*out = (WaitStatus){
			.start = control.start,
			.time = MIN(now, control.end),
			.lost = totals.lost,
			.losing_since = totals.losing_since,
			.size = size,
			.stopped = control.end <= now,
		};
	return r;
}

int wait_log_expire_in(WaitLog *log, uint32_t seconds)
{
	if (log->view >= 0)
		return ioctl(log->view, WAIT_IOC_EXPIRE, &seconds) < 0 ? negative_errno() : 0;

	return set_end(log, clock_now(CLOCK_MONOTONIC) + seconds * NSEC_PER_SEC);
}

int wait_log_stop(WaitLog *log)
{
	int r;

	if (log->view >= 0)
		return ioctl(log->view, WAIT_IOC_STOP) < 0 ? negative_errno() : 0;

	r = wait_log_expire_in(log, 0);
	wait_programs_detach();
	return r;
}

WaitLog *wait_log_discard(WaitLog *log)
{
	if (log->view >= 0) {
		(void)wait_log_expire_in(log, 0);
	} else {
		wait_programs_unpin();
		(void)unlinkat(log->dir_fd, WAIT_LOG_FILE, 0);
	}

	return wait_log_close(log);
}
