/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <syslog.h>

#include "base/macro.h"

/* One line on stderr, followed by the text of `error` unless that is 0. Never waits for journald. */
void log_line(int priority, int error, const char *format, ...) PRINTF(3, 4);

#define log_info(...) log_line(LOG_INFO, 0, __VA_ARGS__)
#define log_warning(...) log_line(LOG_WARNING, 0, __VA_ARGS__)
#define log_warning_errno(error, ...) log_line(LOG_WARNING, error, __VA_ARGS__)

#define log_oom() log_error(-ENOMEM, "Out of memory.")

/* These two evaluate to a negative errno. The first is for a message that says it all. */
#define log_error(error, ...) (log_line(LOG_ERR, 0, __VA_ARGS__), (error))
#define log_error_errno(error, ...)                     \
	({                                              \
		int error_ = (error);                   \
		log_line(LOG_ERR, error_, __VA_ARGS__); \
		error_;                                 \
	})
