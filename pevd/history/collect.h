/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/selection.h"

/*
 * Makes a file of one block from the rest of the daemon's request; see model/history-request.h. The file is
 * empty if the milestones have no time between them.
 */
int history_collect(Profile *p, Reader *request, const FrameNamer *namer, Buffer *out);
