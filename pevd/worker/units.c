/* SPDX-License-Identifier: GPL-2.0 */
/*
 * pevd-units saves the initramfs's units and jobs. It runs beside the last steps before
 * switch-root, and the boot does not wait for it, so it may end on the real root.
 */
#include <fcntl.h>
#include <signal.h>

#include "base/file.h"
#include "base/log.h"
#include "base/usage.h"
#include "system/boot-watch.h"
#include "system/unit-jobs.h"

/*
 * It starts the switch, once everything else is done. It stops nearly all units, and hearing of that
 * would cost more than all the rest. So we leave when it begins, and the recorder asks the real root's
 * systemd how it ended; pevd.service sees to it that systemd remembers.
 */
#define GOAL "initrd-cleanup.service"
/* systemd hangs up when it executes itself again. */
#define MAX_CONNECTIONS 20
#define RECONNECT_USEC (100 * USEC_PER_MSEC)

static int watch_units(Buffer *text, Buffer *job_text)
{
	CLEANUP(arena_clear) Arena arena = {};
	BootJobs jobs = {};
	CLEANUP(sd_bus_close_unrefp) sd_bus *bus = NULL;
	CLEANUP(unit_watch_clear) UnitWatch watch = {};
	int r = systemd_connect(&bus);

	if (r < 0)
		return r;

	unit_watch_init(&watch, bus);
	r = unit_watch_follow(&watch, GOAL) ?: unit_watch_add_jobs(&watch, false, &arena, &jobs);
	if (r < 0)
		return r;

	units_encode(&watch.units, text);
	jobs_encode(&jobs, job_text);
	return text->error ?: job_text->error;
}

static int run(void)
{
	/* After switch-root, no path leads there from our root. */
	CLEANUP(closep) int dir_fd = open(PEVD_RUNTIME_DIR, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	CLEANUP(buffer_clear) Buffer text = {}, jobs = {};
	int r;

	if (dir_fd < 0)
		return log_error_errno(negative_errno(), "Cannot open " PEVD_RUNTIME_DIR);

	/* Switch-root sends it to every process, and we may have more to read. */
	signal(SIGTERM, SIG_IGN);

	/* Part of the times would be wrong ones: a unit would seem never to have finished. */
	for (int n = 1; (r = watch_units(&text, &jobs)) < 0; n++) {
		if (n == MAX_CONNECTIONS || !in_initrd())
			return log_error_errno(r, "Cannot find out when the units started");
		usleep(RECONNECT_USEC);
	}

	r = file_replace_at(dir_fd, basename(INITRD_UNITS_FILE), text.data, text.size) ?:
		    file_replace_at(dir_fd, basename(INITRD_JOBS_FILE), jobs.data, jobs.size);
	return r < 0 ? log_error_errno(r, "Cannot write to " PEVD_RUNTIME_DIR) : 0;
}

static const char help[] =
	"Usage: pevd-units\n"
	"\n"
	"Saves the initramfs's unit times. pevd-units.service runs it; see pevd(8).";

int main(int argc, char **argv)
{
	if (usage_answer(argc, argv, help))
		return EXIT_SUCCESS;

	return run() < 0 ? EXIT_FAILURE : EXIT_SUCCESS;
}
