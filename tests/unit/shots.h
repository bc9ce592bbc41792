/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <sys/user.h>

#include "base/macro.h"

/*
 * Copies of this program's own stacks on x86-64, each with its true callers. They are taken in signal
 * handlers, so this is built without the sanitizers.
 */

#define SHOT_MAX_BYTES (48 << 10)
#define SHOT_MAX_CALLERS 1024

typedef struct Shot {
	uint64_t address; /* of the bytes */
	size_t size, n_callers;
	uint64_t callers[SHOT_MAX_CALLERS]; /* as an UnwindResult has them */

	/* It begins as a struct pt_regs. */
	struct user_regs_struct registers;
	uint64_t bytes[SHOT_MAX_BYTES / sizeof(uint64_t)];
} Shot;

extern Shot *shots;
extern volatile size_t n_shots;

/* Each of these starts the list anew. */

/* Of wherever `run` calls shoot(). The callers are libgcc's. */
void shots_on_request(void (*run)(void));
void shoot(void);

/* `run` is called again and again, until a timer has interrupted it so often. The callers are libgcc's. */
void shots_by_timer(void (*run)(void), size_t n);

/* Of each instruction of `run`. The callers are the calls that were seen, so they depend on no table. */
void shots_by_stepping(void (*run)(void));
