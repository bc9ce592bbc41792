/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/suspends.h"

#include <fcntl.h>
#include <sys/mman.h>

#include "base/clock.h"
#include "base/file.h"
#include "kernel/bpf.h"

#define MAP_PIN BPF_FS "/pevd_suspends_1"
#define LINK_PIN MAP_PIN "-link"

static const uint8_t object_file[] __attribute__((aligned(8))) = {
#include "kernel/suspends-object.h"
};

static bool can_suspend(void)
{
	CLEANUP(buffer_clear) Buffer states = {};

	return file_read(AT_FDCWD, "/sys/power/state", &states) == 0 && states.size > 1;
}

static int start(void)
{
	CLEANUP(bpf_object__closep) struct bpf_object *object = NULL;
	const SuspendLog empty = { .suspended = clock_time_suspended() };
	int fd, r = bpf_check_fs() ?: bpf_open(object_file, sizeof(object_file), &object);

	if (r == 0)
		r = bpf_object__load(object);
	if (r != 0)
		return r;

	unlink(LINK_PIN);
	fd = bpf_object__find_map_fd_by_name(object, "suspends");
	r = bpf_map_update_elem(fd, &(uint32_t){ 0 }, &empty, 0);
	if (r == 0)
		r = bpf_pin_link(bpf_program__attach(bpf_object__next_program(object, NULL)),
				 LINK_PIN);

	/* Last, so that where there is a map, all is there. */
	return r ?: bpf_obj_pin(fd, MAP_PIN);
}

int suspend_log_open(SuspendLog **out)
{
	CLEANUP(closep) int fd = bpf_obj_get(MAP_PIN);
	void *log;

	if (fd < 0 && !can_suspend())
		return 0;
	if (fd < 0)
		fd = start() ?: bpf_obj_get(MAP_PIN);
	if (fd < 0)
		return fd;

	log = mmap(NULL, sizeof(SuspendLog), PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
	if (log == MAP_FAILED)
		return negative_errno();

	*out = log;
	return 0;
}

SuspendLog *suspend_log_close(SuspendLog *log)
{
	if (log)
		munmap(log, sizeof(*log));
	return NULL;
}

void suspend_log_set_clock(SuspendLog *log, const PmuStatus *status)
{
	if (log)
		log->clock_offset = (int64_t)(status->time + log->suspended - status->boottime);
}

void suspend_log_read(const SuspendLog *log, const PmuStatus *status, Suspends *out)
{
	out->n = log ? MIN(log->head - log->tail, MAX_SUSPENDS) : 0;
	for (uint64_t i = 0; i < out->n; i++)
		out->before[i] = log->before[(log->tail + i) % MAX_SUSPENDS];

	/*
	 * After the first, the program has assumed that the records' clock stood still, which in s2idle
	 * it need not. It cannot have fallen further behind by then than it is now.
	 */
	for (Moment *m = out->before + 1; m < out->before + out->n; m++)
		m->time = MAX(m->time, clock_convert(m->boottime, status->boottime, status->time));
}

void suspend_log_release(SuspendLog *log, uint64_t time)
{
	while (log && log->tail < log->head && log->before[log->tail % MAX_SUSPENDS].time < time)
		log->tail++;
}
