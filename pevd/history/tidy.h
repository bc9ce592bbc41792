/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/index.h"
#include "history/writer.h"

/* As history_writer_tidy(), for a writer's index. That is out of date afterwards. */
int tidy(History *h, HistoryLimits limits, const char *running_boot_id);
