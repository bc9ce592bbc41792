/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/clock.h"

/*
 * How long after the real root has started a boot is overdue. The recorder of each finished boot leaves
 * that in a file, as a line with the nanoseconds, so that the next boot need not read the records.
 */
#define OVERDUE_FILE "/var/lib/pevd/boots/.pevd/overdue-after"
#define OVERDUE_WITHOUT_HISTORY_NS (60 * NSEC_PER_SEC)

/* Returns 0 if the file is missing or damaged. */
uint64_t overdue_read(void);
