/* SPDX-License-Identifier: GPL-2.0 */

/*
 * Known stacks. The tests build this in several ways. Unless it says otherwise, each mode runs
 * main(), outer(), roomy(), aligned() and inner(), which spins for N ms and then naps.
 *
 *   chain N      only that
 *   hits N       N calls of sched_rr_get_interval() in place of spinning, with a nap after each 20
 *   deep N D     below D calls of recurse()
 *   signal N     in a handler that has interrupted wait_for_signal()
 *   altstack N   the same, on another stack
 *   pace 0 FILE  only such a call every 10 ms until FILE exists; prints how many it made
 *   spawn N      only N calls of posix_spawn(), each of which sleeps within clone()
 *   secret N X   none of that: it spins, naps and hits N times with X + 1 all over its stack,
 *                and in what looks like a chain of frames
 */

#include <alloca.h>
#include <signal.h>
#include <spawn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define FUNCTION static __attribute__((noipa))
/* After a call, so that it does not become a jump. */
#define KEEP(pointer) __asm__ volatile("" : : "r"(pointer) : "memory")

static long amount;
static int makes_hits;
static volatile sig_atomic_t is_handled;

static inline __attribute__((always_inline)) long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

/* By rounds too, so that a host that stops the guest does not cut it short. */
FUNCTION void spin(void)
{
	for (long left = amount; left > 0; left--)
		for (long start = milliseconds(); milliseconds() == start;)
			for (volatile int i = 0; i < 10; i++)
				;
}

FUNCTION void nap(void)
{
	usleep(10000);
	KEEP(0);
}

FUNCTION void hit(void)
{
	syscall(SYS_sched_rr_get_interval, 0, NULL);
	KEEP(0);
}

FUNCTION void inner(void)
{
	for (long i = 1; makes_hits && i <= amount; i++) {
		hit();
		if (i % 20 == 0)
			nap();
	}
	if (!makes_hits)
		spin();
	nap();
	KEEP(0);
}

/* On x86-64 its table needs expressions. */
FUNCTION void aligned(size_t size)
{
	_Alignas(128) char line[128];
	char *more = alloca(size);

	KEEP(line);
	KEEP(more);
	inner();
	KEEP(line);
}

/* Some of its pages are never touched. */
FUNCTION void roomy(void)
{
	char room[9000];

	aligned(40);
	KEEP(room);
}

static void (*volatile next)(void) = roomy;

/* Its frame is found from the frame pointer, which the others have to bring back. */
FUNCTION void outer(size_t size)
{
	char *room = alloca(size);

	next();
	KEEP(room);
}

FUNCTION void recurse(long depth)
{
	if (depth > 1)
		recurse(depth - 1);
	else
		outer(100);
	KEEP(0);
}

FUNCTION void handler(int number)
{
	inner();
	is_handled = 1;
}

FUNCTION void wait_for_signal(void)
{
	while (!is_handled)
		;
}

/* The timer counts CPU time, and is long enough to fire in the loop. */
FUNCTION int catch_signal(int flags)
{
	static char other[1 << 17];
	struct sigaction action = { .sa_handler = handler, .sa_flags = flags };
	timer_t timer;

	return sigaltstack(&(stack_t){ .ss_sp = other, .ss_size = sizeof(other) }, NULL) < 0 ||
	       sigaction(SIGALRM, &action, NULL) < 0 ||
	       timer_create(CLOCK_PROCESS_CPUTIME_ID, NULL, &timer) < 0 ||
	       timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 200000000 }, NULL);
}

FUNCTION void pace(const char *path)
{
	long n;

	for (n = 0; access(path, F_OK) < 0; n++) {
		hit();
		nap();
	}
	printf("%ld\n", n);
}

FUNCTION void spawn(void)
{
	for (pid_t child; amount > 0; amount--)
		if (posix_spawn(&child, "/bin/true", NULL, NULL, (char *[]){ "true", NULL },
				NULL) ||
		    waitpid(child, NULL, 0) < 0)
			exit(1);
}

/* Spins and then makes a system call, while the frame pointer is `frame`. */
FUNCTION void with_frame(const uint64_t *frame, long number, const void *argument)
{
#if defined(__x86_64__)
	__asm__ volatile("xchg %%rbp, %[frame]; mov $200000, %%ecx; 1: dec %%ecx; jnz 1b;"
			 "syscall; xchg %%rbp, %[frame]"
			 : [frame] "+d"(frame), "+a"(number)
			 : "D"(argument), "S"(0L)
			 : "rcx", "r11", "memory", "cc");
#else
	__asm__ volatile("mov x9, x29; mov x29, %0; mov x8, %1; mov x0, %2; mov x1, #0;"
			 "mov x10, #0x30000; 1: subs x10, x10, #1; b.ne 1b; svc #0; mov x29, x9"
			 :
			 : "r"(frame), "r"(number), "r"(argument)
			 : "x0", "x1", "x8", "x9", "x10", "memory", "cc");
#endif
}

/* Each other one is cut down to what could be an address. */
FUNCTION void keep_secret(uint64_t secret)
{
	_Alignas(16) uint64_t words[256];

	for (int i = 0; i < 256; i += 2) {
		words[i] = i < 14 ? (uintptr_t)&words[i + 2] : secret;
		words[i + 1] = i % 4 == 0 ? secret : secret << 17 >> 17;
	}

	for (long i = 0; i < amount; i++) {
		with_frame(words + i % 2 * 2, SYS_sched_rr_get_interval, NULL);
		with_frame(words + i % 2 * 2, SYS_nanosleep, &(struct timespec){ 0, 2000000 });
	}
}

int main(int argc, char *argv[])
{
	const char *mode = argc > 2 ? argv[1] : "";

	amount = argc > 2 ? strtol(argv[2], NULL, 10) : 0;
	makes_hits = strcmp(mode, "hits") == 0;

	if (makes_hits || strcmp(mode, "chain") == 0) {
		outer(100);
	} else if (strcmp(mode, "deep") == 0 && argc > 3) {
		recurse(strtol(argv[3], NULL, 10));
	} else if (strcmp(mode, "pace") == 0 && argc > 3) {
		pace(argv[3]);
	} else if (strcmp(mode, "spawn") == 0) {
		spawn();
	} else if (strcmp(mode, "secret") == 0 && argc > 3) {
		keep_secret(strtoull(argv[3], NULL, 8) + 1);
	} else if (strcmp(mode, "signal") == 0 || strcmp(mode, "altstack") == 0) {
		if (catch_signal(mode[0] == 'a' ? SA_ONSTACK : 0))
			return 1;
		wait_for_signal();
	} else {
		return 2;
	}

	KEEP(0);
	return 0;
}
