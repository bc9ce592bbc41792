/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <errno.h>
#include <stdio.h>

#include "base/macro.h"

/* For the helper programs, which have no options. True if it has answered --help or --version. */
static inline bool usage_answer(int argc, char **argv, const char *help)
{
	if (argc == 2 && (streq(argv[1], "--help") || streq(argv[1], "-h")))
		puts(help);
	else if (argc == 2 && streq(argv[1], "--version"))
		printf("%s " PEVD_VERSION "\n", program_invocation_short_name);
	else
		return false;

	return true;
}
