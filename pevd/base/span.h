/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/* As in "90s", "5min" and "1h 30m". A bare number is seconds. Returns -ERANGE for zero. */
int span_parse(const char *text, uint64_t *ns);
