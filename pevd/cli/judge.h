/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/check.h"
#include "check/fleet.h"
#include "cli/arguments.h"

/* Run the check that the arguments ask for, with their settings. These log why they fail. */

/* If the arguments name no fleet, both stay NULL, and judge() is the one to call. */
int judge_fleet(const Arguments *args, Fleet **fleet, json_object **result);
int judge(const Arguments *args, Comparison *c, json_object **result);
