/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What tests/vm/test_names.py builds in several ways, and runs in namespaces:
 *
 *   named spin MS             spins in the function SPIN
 *   named orphan MS           likewise, but in a thread, a second after main() has left
 *   named jit MS NAME [UID]   spins in anonymous code, and lists it in a map that it gives to UID.
 *                             With "-" for a name it writes no map
 *   named as PID ...          does one of those in a child with this PID
 */
#define _GNU_SOURCE
#include <linux/sched.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifndef SPIN
#define SPIN spin_here
#endif

#define CODE_ADDRESS 0x20000000
#define CODE_SIZE 4096
#define ROUND 20000

static long duration_ms;

static int is_over(void)
{
	static struct timespec began;
	struct timespec used;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &used);
	if (began.tv_sec == 0 && began.tv_nsec == 0)
		began = used;

	return (used.tv_sec - began.tv_sec) * 1000 + (used.tv_nsec - began.tv_nsec) / 1000000 >=
	       duration_ms;
}

/* It calls nothing and has no data, so a copy of it runs anywhere. */
static void SPIN(void)
{
	for (volatile int i = 0; i < ROUND; i++)
		;
}

static void repeat(void (*code)(void))
{
	while (!is_over())
		code();
}

static void *orphan(void *unused)
{
	sleep(1);
	repeat(SPIN);
	exit(EXIT_SUCCESS);
}

static int write_map(const char *name, const char *owner)
{
	char path[32];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "w");
	if (!map || (owner && fchown(fileno(map), atoi(owner), -1) < 0))
		return -1;

	fprintf(map, "%x %x %s\n", CODE_ADDRESS, CODE_SIZE, name);
	return fclose(map);
}

static int jit(const char *name, const char *owner)
{
	void *code = mmap((void *)CODE_ADDRESS, CODE_SIZE, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);

	if (code == MAP_FAILED || (strcmp(name, "-") != 0 && write_map(name, owner) < 0))
		return EXIT_FAILURE;

	memcpy(code, SPIN, 128);
	if (mprotect(code, CODE_SIZE, PROT_READ | PROT_EXEC) < 0)
		return EXIT_FAILURE;

	repeat(code);
	return EXIT_SUCCESS;
}

static int run_as(pid_t pid, char **argv)
{
	struct clone_args args = { .exit_signal = SIGCHLD,
				   .set_tid = (unsigned long)&pid,
				   .set_tid_size = 1 };
	long child = syscall(SYS_clone3, &args, sizeof(args));
	int status;

	if (child == 0)
		execv("/proc/self/exe", argv);

	return child == pid && wait(&status) == pid && status == 0 ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc < 3)
		return EXIT_FAILURE;

	if (strcmp(argv[1], "as") == 0)
		return run_as(atoi(argv[2]), argv + 2);

	duration_ms = atol(argv[2]);
	if (strcmp(argv[1], "jit") == 0)
		return argc > 3 ? jit(argv[3], argv[4]) : EXIT_FAILURE;
	if (strcmp(argv[1], "orphan") == 0 && pthread_create(&thread, NULL, orphan, NULL) == 0)
		pthread_exit(NULL);

	repeat(SPIN);
	return EXIT_SUCCESS;
}
