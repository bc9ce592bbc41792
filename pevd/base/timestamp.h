/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/*
 * In nanoseconds since 1970. The two differ only for a local time that came twice, because daylight
 * saving ended. A time too late for 64 bits is INT64_MAX.
 */
typedef struct Timestamp {
	int64_t first, last;
} Timestamp;

/*
 * As journalctl --since takes it; see systemd.time(7). On failure `why` is a clause that names the
 * cause. For a named time zone it changes TZ for a moment, so it is not for threads.
 */
int timestamp_parse(const char *text, int64_t now, Timestamp *out, const char **why);
