/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "cli/commands.h"

/* Holds a command line against the table of commands. These log what is wrong, and the way on. */

/* It turns "help COMMAND" into --help. `out` stays NULL where the overview is wanted. */
int usage_find_command(Arguments *args, const Command **out);
/* It also puts a boot or an event where the command looks for it, however it was given. */
int usage_check(const Command *c, Arguments *args);
