/* SPDX-License-Identifier: GPL-2.0 */

/*
 * Known work for the guest tests. It is built several times, with another NAME in front of each
 * function, and at a fixed address: so the builds can only be told apart by what they are.
 *
 *   burn SECONDS   70% of that CPU time in NAME_seventy(), then 30% in NAME_thirty()
 *   hit N [ARG]    N calls of sched_rr_get_interval(ARG), which nothing else in the guest uses
 *   own-hit N      the same without libc, so that even a stack's leaf shows the program
 *   pace FILE      one such call every 5 ms until FILE exists; then writes their number to it
 *   fork N         N children, one after the other, that exit at once
 *   deep N         sched_get_priority_min() from N different stacks, over 100 long names deep
 */

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define PASTE(a, b) a##b
#define JOIN(a, b) PASTE(a, b)
#define NAMED(suffix) JOIN(NAME, suffix)

#define TWICE(x) JOIN(x, x)
#define LONG(x) TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(TWICE(x)))))))

#define DEPTH 100

static double cpu_seconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline __attribute__((always_inline)) void spin(double seconds)
{
	for (double end = cpu_seconds() + seconds; cpu_seconds() < end;)
		for (volatile int i = 0; i < 1000000; i++)
			;
}

static void NAMED(_seventy)(double seconds)
{
	spin(0.7 * seconds);
}

static void NAMED(_thirty)(double seconds)
{
	spin(0.3 * seconds);
}

static void call(long number, long argument)
{
	syscall(number, argument, NULL);
}

static void NAMED(_hit)(long n, long argument)
{
	while (n-- > 0)
		call(SYS_sched_rr_get_interval, argument);
}

static void NAMED(_own_hit)(long n)
{
	while (n-- > 0) {
#if defined(__x86_64__)
		long number = SYS_sched_rr_get_interval;

		__asm__ volatile("syscall"
				 : "+a"(number)
				 : "D"(0), "S"(0)
				 : "rcx", "r11", "memory");
#else
		call(SYS_sched_rr_get_interval, 0);
#endif
	}
}

static int NAMED(_fork)(long n)
{
	while (n-- > 0) {
		pid_t child = fork();

		if (child == 0)
			_exit(0);
		if (child < 0 || waitpid(child, NULL, 0) < 0)
			return 1;
	}

	return 0;
}

static int pace(const char *path)
{
	FILE *file;
	long n;

	signal(SIGTERM, SIG_IGN);
	for (n = 0; access(path, F_OK) < 0; n++) {
		NAMED(_hit)(1, 0);
		usleep(5000);
	}

	file = fopen(path, "w");
	return !file || fprintf(file, "%ld\n", n) < 0 || fclose(file) != 0;
}

static void LONG(right__)(int depth, long path);

static void LONG(left___)(int depth, long path)
{
	if (depth == 0)
		call(SYS_sched_get_priority_min, 0);
	else if (depth < 16 && path >> depth & 1)
		LONG(right__)(depth - 1, path);
	else
		LONG(left___)(depth - 1, path);
}

static void LONG(right__)(int depth, long path)
{
	LONG(left___)(depth, path);
}

int main(int argc, char *argv[])
{
	if (argc < 3)
		return 2;

	if (strcmp(argv[1], "burn") == 0) {
		NAMED(_seventy)(strtod(argv[2], NULL));
		NAMED(_thirty)(strtod(argv[2], NULL));
	} else if (strcmp(argv[1], "hit") == 0) {
		NAMED(_hit)(strtol(argv[2], NULL, 0), argc > 3 ? strtol(argv[3], NULL, 0) : 0);
	} else if (strcmp(argv[1], "own-hit") == 0) {
		NAMED(_own_hit)(strtol(argv[2], NULL, 0));
	} else if (strcmp(argv[1], "fork") == 0) {
		return NAMED(_fork)(strtol(argv[2], NULL, 0));
	} else if (strcmp(argv[1], "deep") == 0) {
		for (long i = strtol(argv[2], NULL, 0); i-- > 0; usleep(5000))
			LONG(left___)(DEPTH, i << 1);
	} else {
		return strcmp(argv[1], "pace") == 0 ? pace(argv[2]) : 2;
	}

	return 0;
}
