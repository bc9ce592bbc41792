/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/check.h"
#include "cli/arguments.h"

/* Run the check that the arguments ask for, with their settings. It logs why it fails. */
int judge(const Arguments *args, Comparison *c, json_object **result);
