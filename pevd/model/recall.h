/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/* How the daemon has a call about the history answered by `pevd-worker recall`. */

/* The arguments that follow "recall". An option that was not given is "". */
typedef enum RecallWord {
	RECALL_METHOD, /* its name on the bus */
	RECALL_BOOT,
	RECALL_SINCE,
	RECALL_UNTIL,
	RECALL_LAST_NS,
	RECALL_EVENT,
	RECALL_UNIT,
	RECALL_CPU,
	RECALL_FORMAT,
	RECALL_BY,
	RECALL_LIMIT,
	N_RECALL_WORDS,
} RecallWord;

/* Exit statuses that the caller gets as errors of their own. */
typedef enum RecallExit {
	RECALL_INVALID_ARGS = 3,
	RECALL_NO_SUCH_EVENT,
	RECALL_UNAVAILABLE,
} RecallExit;

/*
 * Except for Profile, the output is the reply's values in order. Each begins with its type in one byte,
 * as sd-bus names them. A number follows as a u64. A string follows as a Buffer has them, and so does
 * the signature of a container's contents. This byte ends the innermost container.
 */
#define RECALL_CLOSE ')'
