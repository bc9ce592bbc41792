/* SPDX-License-Identifier: GPL-2.0 */

/*
 * bench-loop KIND N [STACKS] does one thing N times.
 *
 *   getppid, getuid, getgid   that system call
 *   fault    a page fault
 *   switch   a byte to a child and back, through pipes
 *   fork     a child that exits at once
 *   nap      a sleep, in which the CPU goes idle
 *   fidget   the same, after a few microseconds of work whose length varies
 *   stack    sched_get_priority_min(), 16 frames deep, from each of STACKS stacks in turn
 */

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define PAGES_AT_ONCE 1000
/* With loop_stack(), main() and the frame of libc's that called it. */
#define STEPS 13
/* About 4,000 instructions, which keeps the work between two naps below 10,000. */
#define MAX_TURNS 600

static int loop_syscall(long number, long n)
{
	while (n-- > 0)
		syscall(number);

	return 0;
}

static int loop_fault(long n)
{
	size_t page = getpagesize(), size = PAGES_AT_ONCE * page;
	volatile char *area = mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (area == MAP_FAILED)
		return 1;

	for (long i = 0; i < n; i++) {
		if (i % PAGES_AT_ONCE == 0 && madvise((void *)area, size, MADV_DONTNEED) < 0)
			return 1;
		(void)area[i % PAGES_AT_ONCE * page];
	}

	return 0;
}

static int loop_switch(long n)
{
	int there[2], back[2];
	char byte = 0;
	pid_t child;

	if (pipe(there) < 0 || pipe(back) < 0)
		return 1;

	child = fork();
	if (child == 0) {
		close(there[1]);
		while (read(there[0], &byte, 1) == 1 && write(back[1], &byte, 1) == 1)
			;
		_exit(0);
	}

	while (child > 0 && n > 0 && write(there[1], &byte, 1) == 1 && read(back[0], &byte, 1) == 1)
		n--;

	close(there[1]);
	return child < 0 || waitpid(child, NULL, 0) < 0 || n > 0;
}

static int loop_fork(long n)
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

static int loop_nap(long n)
{
	while (n-- > 0)
		usleep(100);

	return 0;
}

static int loop_fidget(long n)
{
	while (n-- > 0) {
		for (volatile long turns = random() % MAX_TURNS; turns > 0; turns--)
			;
		usleep(100);
	}

	return 0;
}

/* libc's syscall() has no frame pointer, so a sample without a copy of the stack would end there. */
static inline __attribute__((always_inline)) void call(long number)
{
#ifdef __x86_64__
	__asm__ volatile("syscall" : "+a"(number) : "D"(0L) : "rcx", "r11", "memory");
#else
	syscall(number, 0);
#endif
}

/* Each two bits of `path` choose the next of four places to call from. */
static void step(int left, long path)
{
	if (left == 1)
		call(SYS_sched_get_priority_min);
	else if (path % 4 == 0)
		step(left - 1, path / 4);
	else if (path % 4 == 1)
		step(left - 1, (path - 1) / 4);
	else if (path % 4 == 2)
		step(left - 1, (path - 2) / 4);
	else
		step(left - 1, (path - 3) / 4);
}

static int loop_stack(long n, long stacks)
{
	for (long i = 0; i < n && stacks > 0; i++)
		step(STEPS, i % stacks);

	return stacks <= 0;
}

int main(int argc, char *argv[])
{
	long n = argc > 2 ? strtol(argv[2], NULL, 10) : -1;

	if (n < 0)
		return 2;

	if (strcmp(argv[1], "getppid") == 0)
		return loop_syscall(SYS_getppid, n);
	if (strcmp(argv[1], "getuid") == 0)
		return loop_syscall(SYS_getuid, n);
	if (strcmp(argv[1], "getgid") == 0)
		return loop_syscall(SYS_getgid, n);
	if (strcmp(argv[1], "fault") == 0)
		return loop_fault(n);
	if (strcmp(argv[1], "switch") == 0)
		return loop_switch(n);
	if (strcmp(argv[1], "fork") == 0)
		return loop_fork(n);
	if (strcmp(argv[1], "nap") == 0)
		return loop_nap(n);
	if (strcmp(argv[1], "fidget") == 0)
		return loop_fidget(n);
	if (strcmp(argv[1], "stack") == 0 && argc > 3)
		return loop_stack(n, strtol(argv[3], NULL, 10));

	return 2;
}
