/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <limits.h>

#include "base/macro.h"

/*
 * A boot leaves a small file on the disk, from which the next one learns how it stopped. Its name is the
 * boot's ID and a state, so whoever sees the end has only to rename it. store/marks.h has the rest.
 */

/* It leads to the running boot's mark, without the state, for as long as somebody will see the end. */
#define MARK_LINK PEVD_RUNTIME_DIR "/mark"
/* The watcher of a shutdown holds it. The mark is then that one's to rename. */
#define MARK_LOCK PEVD_RUNTIME_DIR "/mark.lock"

typedef enum MarkState {
	MARK_RUNNING, /* a shutdown would have been noted */
	MARK_LEFT, /* pevd was stopped */
	MARK_SHUTDOWN,
	N_MARK_STATES,
} MarkState;

extern const char *const mark_suffixes[N_MARK_STATES];

/* Reads MARK_LINK, and puts `root` in front. */
int mark_locate(const char *root, char out[PATH_MAX]);
/* These take what that gives. A mark that says MARK_SHUTDOWN stays so. */
int mark_set(const char *mark, MarkState state);
int mark_sync(const char *mark);

/* For the daemon, as it ends. */
void mark_leave(void);
