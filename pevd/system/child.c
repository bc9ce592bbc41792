/* SPDX-License-Identifier: GPL-2.0 */
#include "system/child.h"

#include <spawn.h>
#include <sys/wait.h>

#include "base/macro.h"

/* Without the caller's blocked signals, or SIGTERM could not end a child that outlives it. */
static int spawn_unblocked(char *const argv[], const posix_spawn_file_actions_t *actions,
			   pid_t *pid)
{
	posix_spawnattr_t attributes;
	int r = posix_spawnattr_init(&attributes);
	sigset_t none;

	if (r != 0)
		return r;

	sigemptyset(&none);
	r = posix_spawnattr_setsigmask(&attributes, &none);
	if (r == 0)
		r = posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	if (r == 0)
		r = posix_spawn(pid, argv[0], actions, &attributes, argv, environ);

	posix_spawnattr_destroy(&attributes);
	return r;
}

/* Returns a positive errno, as posix_spawn() does. */
static int start(char *const argv[], const int fds[3], pid_t *pid)
{
	posix_spawn_file_actions_t actions;
	int r = posix_spawn_file_actions_init(&actions);

	if (r != 0)
		return r;

	for (int i = 0; i < 3 && r == 0; i++)
		if (fds[i] >= 0)
			r = posix_spawn_file_actions_adddup2(&actions, fds[i], i);
	if (r == 0)
		r = spawn_unblocked(argv, &actions, pid);

	posix_spawn_file_actions_destroy(&actions);
	return r;
}

int child_spawn(sd_event *loop, char *const argv[], const int fds[3],
		sd_event_child_handler_t handler, void *userdata, sd_event_source **out)
{
	pid_t pid;
	int r = start(argv, fds, &pid);

	if (r != 0)
		return -r;

	r = sd_event_add_child(loop, out, pid, WEXITED, handler, userdata);
	if (r < 0) {
		kill(pid, SIGKILL);
		waitpid(pid, NULL, 0);
		return r;
	}

	return sd_event_source_set_child_process_own(*out, true);
}

static int on_abandoned(sd_event_source *source, const siginfo_t *info, void *userdata)
{
	sd_event_source_disable_unref(source);
	return 0;
}

sd_event_source *child_abandon(sd_event_source *source)
{
	sd_event *loop = source ? sd_event_source_get_event(source) : NULL;
	pid_t pid;

	if (!source || sd_event_source_get_child_pid(source, &pid) < 0)
		return NULL;

	(void)sd_event_source_send_child_signal(source, SIGKILL, NULL, 0);
	(void)sd_event_source_set_child_process_own(source, false);
	sd_event_source_disable_unref(source);
	(void)sd_event_add_child(loop, NULL, pid, WEXITED, on_abandoned, NULL);
	return NULL;
}
