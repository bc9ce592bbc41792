/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/check.h"
#include "cli/arguments.h"

/* The check that the arguments ask for, with their settings. */
typedef struct Checking {
	Settings settings;
	Check check;
} Checking;

/* On a zeroed one. It logs why it fails. Clear it even then. */
int checking_run(Checking *c, const Arguments *args);
void checking_clear(Checking *c);
