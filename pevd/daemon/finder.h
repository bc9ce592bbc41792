/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/manager.h"

/* After each drain. Has the files looked for that the profile knows only by their build IDs. */
void finder_run(Manager *m);
void finder_stop(Manager *m);
