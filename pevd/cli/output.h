/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <sys/stat.h>

#include "cli/commands.h"

/* What -o, --format and --json mean, which is the same for all commands. These log why they fail. */

/* Whether what is written cannot reach the terminal, so that progress may be shown meanwhile. */
static inline bool output_is_file(const Arguments *args)
{
	struct stat st;

	return args->output && !streq(args->output, "-") &&
	       (stat(args->output, &st) < 0 || S_ISREG(st.st_mode));
}

/* Sets `format` to one of the command's, and gives ARG_JSON if that is what it should print. */
int output_choose_format(const Command *c, Arguments *args);
/* Returns what the command does. What it prints goes to the file of -o, once it is whole. */
int output_run(const Command *c, const Arguments *args);
