/* SPDX-License-Identifier: GPL-2.0 */
#include <fcntl.h>
#include <getopt.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>

#include "base/log.h"
#include "daemon/backoff.h"
#include "daemon/manager.h"
#include "daemon/resident.h"
#include "system/boot-mark.h"
#include "system/sandbox.h"

/* Returns 1 if the daemon is to run. */
static int parse_arguments(int argc, char *argv[])
{
	static const struct option options[] = {
		{ "help", no_argument, NULL, 'h' },
		{ "version", no_argument, NULL, 'V' },
		{},
	};

	switch (getopt_long(argc, argv, "h", options, NULL)) {
	case 'h':
		puts("Usage: pevd [--help] [--version]\n\n"
		     "Drains the kernel's persistent perf events and serves them as org.pevd on the\n"
		     "system bus. pevd.service runs it; use pevctl to ask it.\n\n"
		     "Examples:\n"
		     "  systemctl reload pevd\n"
		     "  busctl call org.pevd /org/pevd org.pevd.Manager1 Snapshot");
		return 0;
	case 'V':
		puts("pevd " PEVD_VERSION);
		return 0;
	case -1:
		return optind == argc ? 1 : log_error(-EINVAL, "This program takes no arguments.");
	default:
		return -EINVAL;
	}
}

static int open_runtime_dir(void)
{
	int fd;

	(void)mkdir(PEVD_RUNTIME_DIR, 0700);
	fd = open(PEVD_RUNTIME_DIR, O_PATH | O_DIRECTORY | O_CLOEXEC);

	return fd < 0 ? log_error_errno(negative_errno(), "Cannot open " PEVD_RUNTIME_DIR) : fd;
}

static int make_loop(sd_event **loop)
{
	sigset_t signals;
	int r;

	sigemptyset(&signals);
	sigaddset(&signals, SIGTERM);
	sigaddset(&signals, SIGINT);
	sigaddset(&signals, SIGCHLD);
	sigaddset(&signals, SIGHUP);
	sigprocmask(SIG_BLOCK, &signals, NULL);

	r = sd_event_default(loop);
	if (r >= 0)
		r = sd_event_add_signal(*loop, NULL, SIGTERM, NULL, NULL);
	if (r >= 0)
		r = sd_event_add_signal(*loop, NULL, SIGINT, NULL, NULL);
	if (r >= 0)
		r = sd_event_set_watchdog(*loop, true);

	return r < 0 ? log_error_errno(r, "Cannot set up the event loop") : 0;
}

/* Each of pevd's own events takes a descriptor on each CPU. */
static void allow_many_files(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) == 0) {
		limit.rlim_cur = limit.rlim_max;
		(void)setrlimit(RLIMIT_NOFILE, &limit);
	}
}

static int on_reload(sd_event_source *source, const struct signalfd_siginfo *info, void *userdata)
{
	manager_reload(userdata);
	return 0;
}

static int run(void)
{
	CLEANUP(closep) int dir_fd = open_runtime_dir();
	CLEANUP(sd_event_unrefp) sd_event *loop = NULL;
	CLEANUP(manager_freep) Manager *m = NULL;
	int r;

	if (dir_fd < 0)
		return dir_fd;

	/* The kernel's chains of callers pass through here, and can hold any words of a stack. */
	if (prctl(PR_SET_DUMPABLE, 0) < 0)
		return log_error_errno(negative_errno(), "Cannot turn core dumps off");

	resident_init();
	allow_many_files();
	backoff_wait(dir_fd);
	r = make_loop(&loop) ?: manager_new(loop, dir_fd, &m);
	if (r < 0)
		return r;
	backoff_reset(dir_fd);

	r = sd_event_add_signal(loop, NULL, SIGHUP, on_reload, m);
	if (r >= 0)
		r = sd_event_loop(loop);
	manager_leave(m);
	if (r == 0)
		mark_leave();
	return r < 0 ? log_error_errno(r, "The event loop failed") : r;
}

int main(int argc, char *argv[])
{
	int r = parse_arguments(argc, argv);

	if (r > 0)
		r = sandbox_enter(SANDBOX_DAEMON) ?: run();

	return r == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}
