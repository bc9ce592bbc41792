/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/profile.h"

/*
 * The part of a block that has its entries. Those that differ only in their slice are stored as one, with
 * their sum and a row for each slice. So a question that is about all of a block reads no rows.
 */

#define SAMPLES_MAX_ROWS (256 << 10)

typedef enum SampleColumn {
	SAMPLES_GROUPS, /* and their names */
	SAMPLES_STACKS,
	SAMPLES_SAMPLES,
	SAMPLES_WEIGHTS,
	SAMPLES_ROWS,
	SAMPLES_ROW_SLICES,
	SAMPLES_ROW_SAMPLES,
	SAMPLES_ROW_WEIGHTS,
} SampleColumn;

/* Of a group. */
enum {
	SAMPLES_ARE_CPU_TOTALS = 1 << 0,
	SAMPLES_HAVE_WEIGHTS = 1 << 1, /* or else each sample weighs the period */
};

/* The IDs of the profile's stacks must be the file's numbers. Returns -E2BIG past a limit. */
int samples_pack(const Profile *p, Buffer *out);
