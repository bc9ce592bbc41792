// SPDX-License-Identifier: GPL-2.0
#include "subjects.h"

#include <alloca.h>
#include <stdlib.h>
#include <time.h>

#define APART __attribute__((noinline))
/* It keeps a variable, and keeps the call before it from becoming a jump. */
#define USE(value) __asm__ volatile("" : : "r"(value) : "memory")

static volatile int some_size = 40;

static int compare(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

void subject_libraries(void)
{
	int numbers[] = { 3, 1, 2 };
	struct timespec now;

	qsort(numbers, 3, sizeof(*numbers), compare);
	timespec_get(&now, TIME_UTC);
	USE(l64a(now.tv_nsec));
}

static APART void leaf(void)
{
	volatile char in_red_zone[64];

	in_red_zone[some_size] = 1;
	USE(in_red_zone);
}

static APART void saving_registers(void)
{
	__asm__ volatile("xor %%ebx, %%ebx; xor %%ebp, %%ebp" : : : "rbx", "rbp", "r12", "r15");
	leaf();
	USE(0);
}

static APART void realigned(void)
{
	char aligned[64] __attribute__((aligned(64)));

	USE(aligned);
	saving_registers();
	USE(aligned);
}

static APART void realigned_and_of_variable_size(void)
{
	char aligned[64] __attribute__((aligned(64)));

	USE(aligned);
	USE(alloca(some_size));
	realigned();
	USE(aligned);
}

static APART void of_variable_size(void)
{
	USE(alloca(some_size));
	realigned_and_of_variable_size();
	saving_registers();
	USE(0);
}

static APART void framed(void)
{
	subject_frame_pointer(of_variable_size);
	USE(alloca(some_size));
}

void subject_frames(void)
{
	subject_frame_pointer(framed);
	USE(0);
}

APART void subject_plain(void (*inner)(void))
{
	inner();
	USE(0);
}

APART void subject_recurse(int depth, void (*inner)(void)) /* NOLINT(misc-no-recursion) */
{
	if (depth > 0)
		subject_recurse(depth - 1, inner);
	else
		inner();
	USE(0);
}
