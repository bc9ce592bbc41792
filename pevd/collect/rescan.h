/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"

/*
 * After side band has been lost: append to a batch the records that describe every process and
 * cgroup as they are now. `time` is now, on the records' clock. What cannot be read is left out.
 */
void rescan_system(Buffer *batch, uint64_t time);
/* The same for one process. Returns whether it is there. */
bool rescan_process(Buffer *batch, uint32_t pid, uint64_t time);
