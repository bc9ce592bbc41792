/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/history.h"

/*
 * A span as a user names it, and the history that it is a span of. docs/history.md has the rules.
 * Functions log why they fail.
 */

/* What was not given is NULL, or 0. */
typedef struct WindowRequest {
	const char *directory, *boot, *since, *until;
	uint64_t last_ns;
} WindowRequest;

typedef struct Window {
	History *history; /* borrowed */
	HistorySpan span;
	char boot_id[BOOT_ID_SIZE]; /* the span points here, so a window must not move */
	/* By the span's clock. What is later has not happened yet, and so is not missing. */
	int64_t horizon;
	bool has_died; /* the boot that was named ended without a shutdown, and later than its history */
} Window;

/* The running system's with NULL. A folder is a copy of HISTORY_FOLDER, or of its parent. */
int window_open_history(const char *directory, History **out);

/* As a span of the wall clock, which is open where a time is NULL. */
int window_parse_times(const char *since, const char *until, int64_t now, HistorySpan *out);

/* `now` is the wall clock from before the history was opened. */
int window_init(Window *w, History *history, const WindowRequest *request, int64_t now);
/*
 * The last seconds of a boot that died are in its record, to the sample. This gives that record's path if it
 * is what answers the request, and otherwise "".
 */
int window_find_last_seconds(const WindowRequest *request, char out[PATH_MAX]);
/* Like window_init(), for "SINCE..UNTIL". */
int window_init_range(Window *w, History *history, const char *directory, const char *range,
		      int64_t now);
/* Whether a word is meant as such a range, and not as a path. */
bool window_is_range(const char *word);

/* The part of the span from the history's first data in it to its last. False if there is none. */
bool window_reach(const Window *w, HistorySpan *out);
