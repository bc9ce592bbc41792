/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/* Why a file is no usable record, for a caller who knows whether that is an error or a warning. */
typedef struct Why {
	char text[320]; /* a clause, as in "it is cut short" */
} Why;

/* Evaluates to `error`. */
#define why_set(why, error, ...) (snprintf((why)->text, sizeof((why)->text), __VA_ARGS__), (error))

static inline int why_set_errno(Why *why, int error)
{
	return why_set(why, error, "%s", strerror(-error));
}
