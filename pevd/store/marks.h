/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "system/boot-mark.h"

/*
 * The marks of system/boot-mark.h, from their making to their end. A mark holds its boot's stub, so the
 * boot can be listed even if it is never recorded. These log why they fail.
 */

#define MARKS_DIR "/var/lib/pevd/marks"

/* Marks the running boot durably as MARK_RUNNING. `out` is its path, without the state. */
int marks_add(char out[PATH_MAX]);

/*
 * Gives each earlier boot's record what its mark tells, and removes the mark. Call it before adding a
 * record for the previous boot, since those with marks may be older.
 */
int marks_settle(void);
