/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/history.h"

/*
 * What the running boot has not stored: the spool, and with `asks_daemon` the minutes that the daemon
 * still holds. If that does not answer, it warns and goes on.
 */
int history_open_pending(bool asks_daemon, History **out);
