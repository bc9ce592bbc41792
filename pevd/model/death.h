/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/arena.h"

/*
 * What the flight recorder knew of a boot that died. It is part of a Boot, and keeps the rules of
 * model/boot.h. A `since` is the time from which a ring has everything.
 */

typedef struct BootDeath {
	bool is_known;
	int64_t time; /* the last sign of life */
	const char *phase;
	const char *message; /* of the panic, */
	int64_t cpu; /* and where that happened */
	int64_t samples_since, recorded_since;
	int64_t damaged; /* bytes */
	int64_t unread, cpus_missed, modules_missed;
} BootDeath;

#define DEATH_NONE                                                                             \
	((BootDeath){ false, UNKNOWN, NULL, NULL, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, UNKNOWN, \
		      UNKNOWN, UNKNOWN })

typedef struct LastCpu {
	int64_t cpu;
	int64_t time; /* its last sign of life */
	const char *task, *unit, *initcall;
	int64_t pid, tid;
	int64_t task_since;
	const char *stack; /* that task's latest, as in "inner;outer" */
	int64_t stack_time;
	int64_t clock_since, samples_since, wakes_since;
} LastCpu;

/* Since the kernel started. */
typedef struct LastCount {
	const char *name;
	int64_t cpu, time, count, lost;
} LastCount;

typedef struct LastWake {
	int64_t time, cpu, tid;
	const char *task;
	int64_t waker_tid;
	const char *waker;
	bool in_interrupt;
} LastWake;

/* As a BootSample, but of one moment. */
typedef struct LastSample {
	int64_t time;
	int32_t event, phase, call, task, unit, cpu;
	int64_t weight;
} LastSample;
