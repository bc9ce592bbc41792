/* SPDX-License-Identifier: GPL-2.0 */
#include "sources/clocks.h"

#include <fcntl.h>

#include "base/clock.h"
#include "base/file.h"
#include "base/log.h"
#include "kernel/record.h"

#define FILE_NAME "phases"
/* Suspends are watched for once the boot is over, or has taken this long. */
#define MAX_BOOT_TIME (120 * NSEC_PER_SEC)

void clocks_init(Clocks *c, int dir_fd, uint64_t started)
{
	CLEANUP(closep) int fd = openat(dir_fd, FILE_NAME, O_RDONLY | O_CLOEXEC);

	*c = (Clocks){ .dir_fd = dir_fd, .started = started };
	if (fd >= 0 && read(fd, c->phase_end, sizeof(c->phase_end)) != sizeof(c->phase_end))
		memset(c->phase_end, 0, sizeof(c->phase_end));
}

void clocks_clear(Clocks *c)
{
	c->suspends = suspend_log_close(c->suspends);
}

/* Without the file, the next process only dates them less exactly. */
static void save(const Clocks *c)
{
	CLEANUP(closep) int fd = openat(c->dir_fd, FILE_NAME, O_WRONLY | O_CREAT | O_CLOEXEC, 0600);

	if (fd >= 0)
		(void)file_write_fd(fd, c->phase_end, sizeof(c->phase_end));
}

static void date_phases(Clocks *c, const PmuStatus *status)
{
	bool changed = false;

	for (Phase phase = 0; phase < MIN(status->phase, N_BOOT_PHASES); phase++) {
		uint64_t end = status->phase_end[phase], now = status->time, suspended;

		/* This also passes over a file from another boot. */
		if (c->phase_end[phase].time == end)
			continue;

		/*
		 * If pevd was not there, any suspend is taken to have come after the boot. In s2idle
		 * the records' clock may have gone on.
		 */
		suspended = end < c->started ? clock_time_suspended() : 0;
		if (status->boottime > now + suspended / 2)
			now += suspended;
		c->phase_end[phase] = (Moment){ end, clock_convert(end, now, status->boottime) };
		changed = true;
	}

	if (changed)
		save(c);
}

void clocks_update(Clocks *c, const PmuStatus *status)
{
	date_phases(c, status);

	if (!c->tried_suspends &&
	    (status->phase == PHASE_RUNTIME || status->time > MAX_BOOT_TIME)) {
		c->tried_suspends = true;
		c->suspends_error = suspend_log_open(&c->suspends);
		if (c->suspends_error < 0)
			log_warning_errno(
				c->suspends_error,
				"Cannot load and pin BPF, so the last records before a suspend will be dated after it");
	}

	suspend_log_set_clock(c->suspends, status);
}

uint64_t clocks_date_early(const Clocks *c, uint64_t time)
{
	return clock_convert(time, c->phase_end[PHASE_KERNEL].time,
			     c->phase_end[PHASE_KERNEL].boottime);
}
