/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/core.h"
#include "daemon/reading-format.h"

/* These two fill a zeroed one. Drain just before the first. */
int reading_take(const Core *core, Reading *out);
/* Returns -ENOENT if none was saved in this boot, and -EBADMSG if it is of no use. */
int reading_load(const Core *core, Reading *out);
int reading_save(const Core *core, const Reading *reading);

const EventReading *reading_event(const Reading *reading, uint32_t i);
/* Adds the tasks or units whose weight has risen to an empty ranking, and sorts it. */
int reading_rank_rises(const EventReading *then, const EventReading *now, RankBy by, Ranking *out);
