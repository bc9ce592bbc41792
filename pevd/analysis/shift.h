/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/statistics.h"
#include "model/boot.h"

/* By how much the times of some boots differ from those of others, as far as their noise lets one tell. */

/* Each of the two directions has the check's rate of false alarms. */
#define SHIFT_CONFIDENCE (1 - 2 * SIGNIFICANCE)
/* So many boots on each side are always enough for an interval. */
#define SHIFT_ENOUGH_BOOTS 5

typedef enum ShiftOutcome {
	SHIFT_TOO_FEW,
	SHIFT_NOISE,
	SHIFT_FASTER,
	SHIFT_SLOWER,
} ShiftOutcome;

const char *shift_outcome_name(ShiftOutcome outcome);

typedef struct Shift {
	ShiftOutcome outcome;
	int64_t low, high; /* of after less before; UNKNOWN if there are too few */
} Shift;

/* Each side has 1 to MAX_SIDE known times. It fails only for memory. */
int shift_find(Numbers before, Numbers after, Shift *out);
