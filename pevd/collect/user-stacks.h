/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/state.h"
#include "model/unwinding.h"

/* The parts of a request to pevd-unwind. */
typedef struct UnwindQuestion {
	const Buffer *regions, *jobs;
	const Pool *files;
} UnwindQuestion;

/* Appends a result for each job. After an error every stack is cut at its leaf. */
typedef int (*UnwindCall)(void *userdata, const UnwindQuestion *question, Buffer *results);

/*
 * Before a batch is applied: puts a NOTE_USER_STACK before each sample and sleep that has a user stack,
 * and blanks the chain that the kernel gave, which can be any words from the stack. So neither replaying
 * the checkpoint nor reading it needs a copy of a stack, or finds one.
 */
int user_stacks_add(const State *state, Buffer *batch, UnwindCall call, void *userdata);
