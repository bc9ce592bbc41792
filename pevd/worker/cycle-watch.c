/* SPDX-License-Identifier: GPL-2.0 */

/*
 * The watcher is started by the shutdown, and is stopped by no job, so systemd neither waits for it nor
 * names it on the console. It holds nothing on the disk between two saves. It ends when it is told that
 * the disk will go or that a soft reboot is next, or else by the SIGTERM that PID 1 sends to all that
 * are left.
 */

#include "worker/cycle.h"

#include <fcntl.h>
#include <signal.h>

#include "base/clock.h"
#include "base/log.h"
#include "record/recorder.h"
#include "store/amend.h"
#include "store/marks.h"
#include "system/shutdown.h"
#include "system/stop-watch.h"

#define RELEASE_SIGNAL SIGUSR1

#define TICK_USEC (200 * USEC_PER_MSEC)
#define FIRST_SAVE_NS (2 * NSEC_PER_SEC)
/* The last stage ends with our own SIGKILL, so its length is known only to within this. */
#define MAX_LAST_GAP_SECONDS 8U
/* Reading /proc can hang, and then PID 1 would wait for us. */
#define HANG_SECONDS 10

typedef struct Watcher {
	StopWatch watch;
	char mark[PATH_MAX];
	ShutdownSeen seen;
	uint64_t since, next_save; /* the saves come at doubling times from `since` */
	int signal; /* that has ended the loop */
} Watcher;

static void watcher_clear(Watcher *w)
{
	stop_watch_clear(&w->watch);
}

static bool is_soft_reboot(const Watcher *w)
{
	return streq(stop_watch_action(&w->watch) ?: "", ACTION_SOFT_REBOOT);
}

static int amend(Boot *boot, void *userdata)
{
	const Watcher *w = userdata;

	if (boot_is_stub(boot) && !known(boot->realtime))
		recorder_add_machine(boot);

	boot->stopped = w->seen == SEEN_PART ? STOP_UNKNOWN :
			is_soft_reboot(w)    ? STOP_SOFT_REBOOT :
					       STOP_SHUTDOWN;
	stop_watch_export(&w->watch, w->seen, boot);
	return 1;
}

/* While it is not over, to find the mark running means that the machine stopped in the middle of it. */
static void save(Watcher *w, ShutdownSeen seen)
{
	char path[PATH_MAX + NAME_MAX];

	w->seen = seen;
	w->next_save = w->since + MAX(2 * (clock_now(CLOCK_MONOTONIC) - w->since), FIRST_SAVE_NS);
	if (!stop_watch_action(&w->watch))
		return;

	alarm(0);
	(void)mark_set(w->mark, seen == SEEN_PART ? MARK_RUNNING : MARK_SHUTDOWN);
	snprintf(path, sizeof(path), "%s%s", w->mark, mark_suffixes[MARK_SHUTDOWN]);
	if (boots_amend(NULL, basename(w->mark), WITH_SHUTDOWN, amend, w) == 0)
		(void)unlink(path);
	alarm(HANG_SECONDS);
}

static int on_tick(sd_event_source *source, uint64_t usec, void *userdata)
{
	Watcher *w = userdata;

	alarm(HANG_SECONDS);
	stop_watch_look(&w->watch);
	if (clock_now(CLOCK_MONOTONIC) >= w->next_save) {
		if (w->watch.system.bus)
			save(w, SEEN_PART);
		else if (shutdown_is_final())
			save(w, SEEN_UNTIL_KILL);
	}

	return sd_event_source_set_time_relative(source, TICK_USEC);
}

/* PID 1 now starts another program and syncs the disks, so this save delays it least. */
static void on_hung_up(void *userdata)
{
	Watcher *w = userdata;

	w->since = clock_now(CLOCK_MONOTONIC);
	w->next_save = w->since + FIRST_SAVE_NS;
	if (stop_watch_is_through(&w->watch))
		save(w, SEEN_UNTIL_KILL);
}

static int on_signal(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata)
{
	Watcher *w = userdata;

	w->signal = (int)info->ssi_signo;
	return sd_event_exit(sd_event_source_get_event(source), 0);
}

/*
 * PID 1 waits for the processes that it has sent SIGTERM, and then kills all. A child is not among the
 * first, so it can go on watching without being waited for.
 */
static void watch_last_processes(Watcher *w)
{
	stop_watch_begin_last(&w->watch);
	if (w->seen != SEEN_UNTIL_KILL || clock_now(CLOCK_MONOTONIC) > w->since + FIRST_SAVE_NS / 2)
		save(w, SEEN_UNTIL_KILL);

	/* We may have come too late to hear of any job. */
	(void)mark_set(w->mark, MARK_SHUTDOWN);
	if (fork() != 0)
		return;

	for (unsigned int passed = 0, gap = 1;; gap = MIN(passed, MAX_LAST_GAP_SECONDS)) {
		passed += gap - sleep(gap);
		stop_watch_look_at_last(&w->watch);
		save(w, SEEN_UNTIL_KILL);
	}
}

static int run_loop(Watcher *w, sd_event *loop)
{
	sd_event_source *timer;
	int r = sd_event_add_signal(loop, NULL, SIGTERM, on_signal, w);

	if (r >= 0)
		r = sd_event_add_signal(loop, NULL, RELEASE_SIGNAL, on_signal, w);
	if (r >= 0)
		r = sd_event_add_time_relative(loop, &timer, CLOCK_MONOTONIC, TICK_USEC,
					       USEC_PER_MSEC, on_tick, w);
	if (r < 0)
		return r;

	r = sd_event_source_set_enabled(timer, SD_EVENT_ON);
	if (r >= 0)
		r = stop_watch_start(&w->watch, loop, on_hung_up, w);
	if (r >= 0)
		r = sd_event_loop(loop);

	sd_event_source_unref(timer);
	return r;
}

int cycle_watch(void)
{
	CLEANUP(closep) int fd = open(MARK_LOCK, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
	CLEANUP(watcher_clear) Watcher w = { .since = clock_now(CLOCK_MONOTONIC) };
	CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
	sigset_t signals;
	int r;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, RELEASE_SIGNAL);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	if (fd < 0 || lockf(fd, F_TLOCK, 0) < 0)
		return log_error_errno(negative_errno(), "Cannot lock " MARK_LOCK);
	if (mark_locate("", w.mark) < 0)
		return 0;

	w.next_save = w.since + FIRST_SAVE_NS;
	r = sd_event_new(&loop) ?: run_loop(&w, loop);
	if (r < 0)
		return log_error_errno(r, "Cannot watch the shutdown");

	if (w.signal == RELEASE_SIGNAL)
		save(&w, is_soft_reboot(&w) && stop_watch_is_through(&w.watch) ?
				 SEEN_UNTIL_KILL :
				 SEEN_UNTIL_UNMOUNT);
	else if (shutdown_is_final())
		watch_last_processes(&w);
	return 0;
}

/* It also follows a watcher that has ended early. One that has not begun finds no link. */
int cycle_release(void)
{
	CLEANUP(closep) int fd = -1;
	struct flock holder = { .l_type = F_WRLCK };
	char mark[PATH_MAX];

	if (mark_locate("", mark) < 0)
		return 0;

	(void)unlink(MARK_LINK);
	fd = open(MARK_LOCK, O_RDWR | O_CLOEXEC);
	if (fd >= 0 && fcntl(fd, F_GETLK, &holder) == 0 && holder.l_type != F_UNLCK &&
	    kill(holder.l_pid, RELEASE_SIGNAL) == 0 && lockf(fd, F_LOCK, 0) < 0)
		return log_error_errno(negative_errno(), "Cannot wait for the watcher");

	(void)mark_set(mark, MARK_LEFT);
	return 0;
}
