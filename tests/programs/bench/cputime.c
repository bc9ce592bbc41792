/* SPDX-License-Identifier: GPL-2.0 */

/*
 * Prints the nanoseconds of CPU time, the kernel's included, that a process has had so far
 * (bench-cputime PID) or that a command takes (bench-cputime -- COMMAND...). The command's own
 * output goes to stderr.
 */

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

static int print_time(pid_t pid)
{
	struct timespec used;
	clockid_t clock;

	if (clock_getcpuclockid(pid, &clock) != 0 || clock_gettime(clock, &used) < 0)
		return 1;

	return printf("%lld\n", used.tv_sec * 1000000000LL + used.tv_nsec) < 0;
}

static int time_command(char *argv[])
{
	posix_spawn_file_actions_t actions;
	siginfo_t end;
	pid_t pid;

	/* Its clock can be read for as long as it is not reaped. */
	if (posix_spawn_file_actions_init(&actions) != 0 ||
	    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO) != 0 ||
	    posix_spawnp(&pid, argv[0], &actions, NULL, argv, environ) != 0 ||
	    waitid(P_PID, pid, &end, WEXITED | WNOWAIT) < 0)
		return 1;

	return end.si_status != 0 || print_time(pid);
}

int main(int argc, char *argv[])
{
	if (argc > 2 && strcmp(argv[1], "--") == 0)
		return time_command(argv + 2);

	return argc == 2 ? print_time((pid_t)strtol(argv[1], NULL, 10)) : 2;
}
