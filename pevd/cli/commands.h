/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "cli/arguments.h"

/* One file each. They log why they fail. */
int command_status(const Arguments *args);
int command_counts(const Arguments *args);
int command_top(const Arguments *args);
int command_profile(const Arguments *args);
int command_functions(const Arguments *args);
int command_events(const Arguments *args);
