/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/*
 * A line on stderr that says what long work is under way. A thread draws it, so that it also moves
 * while the work is one call. Until progress_enable(), all this does nothing.
 */

/* It must not move. Nothing but the log may write to the terminal while there is one. */
typedef struct Progress {
	const char *what; /* NULL unless it is shown */
	size_t total; /* 0 if it is unknown */
	_Atomic size_t done;
	struct Progress *outer;
} Progress;

/* It has no effect unless stderr is a terminal. */
void progress_enable(void);

/* On a zeroed one. They nest, and the line is of the outermost that has a total. */
void progress_begin(Progress *p, const char *what, size_t total);
void progress_end(Progress *p);

static inline void progress_step(Progress *p)
{
	if (p->what)
		p->done++;
}

/* Prints to stderr in place of the line, which comes back below. */
void progress_print_above(const char *format, ...) PRINTF(1, 2);
