/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "cli/commands.h"

/* What -o, --format and --json mean, which is the same for all commands. These log why they fail. */

/* Sets `format` to one of the command's, and gives ARG_JSON if that is what it should print. */
int output_choose_format(const Command *c, Arguments *args);
/* Returns what the command does. What it prints goes to the file of -o, once it is whole. */
int output_run(const Command *c, const Arguments *args);
