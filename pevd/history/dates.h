/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/index.h"

/* From a block's times to the wall clock's. */

/* Corrects the clocks that had not been set, and gives the boots their wall-clock times. */
int dates_settle(History *h);

/* The earliest and the latest time in a block. Without a clock, `from` is above `to`. */
HistorySpan dates_of_block(const History *h, const Block *b);
/* What the clock was ahead at that time, or UNKNOWN. */
int64_t dates_offset_at(const History *h, const Block *b, int64_t time);
/* That of the clock under which the slice lies in the span for longest, or UNKNOWN if under none. */
int64_t dates_offset_in(const History *h, const Block *b, const HistorySlice *slice,
			HistorySpan span);
