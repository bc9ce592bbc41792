/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/manager.h"
#include "daemon/reading-format.h"

/* These two fill a zeroed one. The first drains. */
int reading_take(Manager *m, Reading *out);
/* Returns -ENOENT if none was saved in this boot, and -EBADMSG if it is of no use. */
int reading_load(const Manager *m, Reading *out);
int reading_save(const Manager *m, const Reading *reading);

const EventReading *reading_event(const Reading *reading, uint32_t i);
/* Adds the tasks whose weight has risen to an empty ranking, and sorts it. */
int reading_rank_rises(const EventReading *then, const EventReading *now, Ranking *out);
