/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/arena.h"

/* What a task sleeps on, as its kernel stack tells. */
typedef enum SleepKind {
	SLEEP_OTHER,
	SLEEP_POLL, /* an event loop, or a call with a timeout */
	SLEEP_TIMER,
	SLEEP_DISK,
	SLEEP_RCU,
	SLEEP_KERNEL_LOCK,
	SLEEP_FILE_LOCK,
	SLEEP_CHILD,
	SLEEP_SOCKET,
	SLEEP_PIPE,
	SLEEP_FUTEX,
	SLEEP_SIGNAL,
	SLEEP_TERMINAL,
	SLEEP_RANDOM,
	SLEEP_LEASE,
	SLEEP_THROTTLE,
	SLEEP_AUTOMOUNT,
} SleepKind;

/* A stack is as in "inner;outer". */
SleepKind sleep_kind_of(const char *stack);
/* To follow "asleep", as in "on a socket". The stack may be NULL, and the result may be "". */
const char *sleep_words(Arena *arena, const char *stack);

/*
 * For naming a sleep by one function, as the kernel's wchan does: whether this frame is the scheduler's
 * or a general means of waiting, so that its caller says more. If it still tells what kind of thing
 * was waited for, `words` is set as by sleep_words().
 */
bool sleep_frame_is_generic(const char *frame, const char **words);
