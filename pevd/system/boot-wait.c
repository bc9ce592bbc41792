/* SPDX-License-Identifier: GPL-2.0 */
#include "system/boot-wait.h"

#include <poll.h>
#include <sys/inotify.h>
#include <systemd/sd-daemon.h>

#include "base/clock.h"
#include "base/log.h"
#include "system/boot-watch.h"

#define BOOT_ENDED_PATH PEVD_RUNTIME_DIR "/" BOOT_ENDED_FILE
#define RETRY_USEC (100 * USEC_PER_MSEC)
/* How long we sleep if pevd will tell us of the end, in case it breaks down; and if it will not. */
#define TOLD_SLEEP_NS (60 * NSEC_PER_SEC)
#define UNTOLD_SLEEP_NS NSEC_PER_SEC
/* For pevd to hear that the boot has finished. */
#define NEWS_NS (6 * NSEC_PER_SEC)

static int ask_systemd(BootWait *w)
{
	uint64_t end = clock_now(CLOCK_MONOTONIC) + BOOT_WAIT_PATIENCE_NS;
	int r;

	for (;; usleep(RETRY_USEC)) {
		w->systemd = sd_bus_close_unref(w->systemd);
		r = systemd_connect(&w->systemd) ?: running_boot_marks(w->systemd, &w->marks);
		if (r == 0)
			return 0;
		if (clock_now(CLOCK_MONOTONIC) >= end)
			return log_error_errno(r,
					       "Cannot ask systemd whether the boot has finished");
	}
}

/* Under another init, the boot has finished when it writes to the PMU's boot_done. */
static int has_finished(BootWait *w, uint64_t *root_started)
{
	BootProgress progress = {};
	int r;

	if (sd_booted() > 0) {
		r = ask_systemd(w);
		*root_started = w->marks.userspace;
		return r ?: w->marks.finish != 0 && !in_initrd();
	}

	r = w->ask_pevd(w->userdata, &progress);
	*root_started = progress.initrd_end;
	return r ?: !progress.is_in_boot;
}

/* Returns a descriptor that becomes readable when pevd hears of the end of the boot, or -1. */
static int watch_for_news(void)
{
	CLEANUP(closep) int fd = inotify_init1(IN_CLOEXEC);

	if (sd_booted() <= 0 || inotify_add_watch(fd, PEVD_RUNTIME_DIR, IN_CREATE) < 0)
		return -1;

	return TAKE_FD(fd);
}

bool boot_wait_has_news(void)
{
	return access(BOOT_ENDED_PATH, F_OK) == 0;
}

static void sleep_until_news(int fd, uint64_t span)
{
	uint64_t now = clock_now(CLOCK_MONOTONIC), end = now + span;
	char events[4096];

	for (; now < end; now = clock_now(CLOCK_MONOTONIC))
		if (poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, (int)((end - now) / 1000000) + 1) >
			    0 &&
		    read(fd, events, sizeof(events)) > 0 && boot_wait_has_news())
			return;
}

int boot_wait(BootWait *w, uint64_t deadline_ns)
{
	CLEANUP(closep) int fd = boot_wait_has_news() ? -1 : watch_for_news();
	bool say = isatty(STDERR_FILENO);
	uint64_t root_started;
	int r;

	/* The deadline leaves out the initramfs, which may wait for a passphrase or an fsck. */
	while ((r = has_finished(w, &root_started)) == 0) {
		uint64_t now = clock_now(CLOCK_MONOTONIC), passed = now - MIN(now, root_started);

		w->passed_ns = passed;
		if (passed >= deadline_ns)
			break;
		if (say)
			log_info("Waiting for the boot to finish; --now records it as it is.");
		say = false;

		/* On an open connection, systemd would signal every change of every unit. */
		w->systemd = sd_bus_close_unref(w->systemd);
		sleep_until_news(fd, MIN(deadline_ns - passed, fd < 0 || boot_wait_has_news() ?
								       UNTOLD_SLEEP_NS :
								       TOLD_SLEEP_NS));
	}

	return r;
}

int boot_wait_for_pevd(BootWait *w)
{
	BootProgress progress = {};
	int r;

	while ((r = w->ask_pevd(w->userdata, &progress)) == 0 && progress.is_in_boot &&
	       w->marks.finish != 0 && clock_now(CLOCK_MONOTONIC) < w->marks.finish + NEWS_NS)
		usleep(RETRY_USEC);

	return r;
}
