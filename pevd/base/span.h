/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

/*
 * As in "90s", "5min" and "1h 30m", in either letter case. A bare number is seconds. Returns
 * -ERANGE for zero, and -ENOTUNIQ for the unit "M", which is months to systemd.
 */
int span_parse(const char *text, uint64_t *ns);
int span_parse_or_zero(const char *text, uint64_t *ns);
/* Likewise, with systemd's months ("M" too) and years. */
int span_parse_calendar(const char *text, uint64_t *ns);
