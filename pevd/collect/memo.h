/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/table.h"
#include "model/space.h"
#include "kernel/abi.h"

/*
 * What recent samples' callers and task came to in the profile. Samples differ in their leaf far
 * more often than in the rest, which this saves a search for each frame. It only ever gives what
 * that search would, and must be cleared when the profile's IDs change.
 */
typedef struct Memo {
	Table index;
	Buffer chains;
	uint64_t last_version; /* of a Space */

	char comm[PMU_COMM_SIZE];
	int task; /* its string, or -1 */
} Memo;

typedef struct Frames {
	const uint64_t *addresses; /* innermost first */
	size_t n;
} Frames;

/* A stack without its leaf, in the spaces that give it meaning. */
typedef struct Callers {
	Space *user_space, *kernel_space; /* the first may be NULL */
	Frames user, kernel;
	bool leaf_in_kernel;
	uint8_t kind; /* of the UserStack, which is below 4 */
} Callers;

void memo_init(Memo *memo);
/* Leaves it empty and usable. */
void memo_clear(Memo *memo);

/* Where their stack's ID is kept until the next call, as -1 if it is not known. NULL without memory. */
int *memo_stack(Memo *memo, const Callers *callers);
