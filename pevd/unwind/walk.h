/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/stack-copy.h"
#include "unwind/rules.h"

typedef struct Unwound {
	UnwindResult result;
	uint64_t callers[UNWIND_MAX_CALLERS];
} Unwound;

/* Returns false if the copy is not of a thread that stood at `leaf`. */
bool walk_copy(Rules *rules, const Space *space, const StackCopy *copy, uint64_t leaf,
	       Unwound *out);
/* Without a copy: as much of the kernel's chain as the tables show to have frame pointers. */
void walk_chain(Rules *rules, const Space *space, const uint64_t *chain, size_t n, Unwound *out);
