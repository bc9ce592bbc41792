/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

/*
 * What the daemon asks of pevd-keep. A message has three strings, which are a PID, an identity and a
 * path, and then one of these as a 64-bit number. pevd-keep answers only with bad news: a message
 * with an identity, and its NUL, of which it has no copy, or has just given up the copy.
 */
typedef enum KeepRequest {
	KEEP_COPY,
	/* A census: the copies that are not asked for between its two ends are removed. */
	KEEP_BEGIN_CENSUS,
	KEEP_STILL_NEEDED,
	KEEP_END_CENSUS,
	KEEP_REST, /* of the map of anonymous code whose process has ended; see model/jit.h */
	KEEP_EXECUTED, /* has only the PID, whose program may be asked for when it has gone */
} KeepRequest;
