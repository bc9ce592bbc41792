/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/comparison.h"

/*
 * Judges boots against earlier ones and against budgets; docs/check.md has the method. The result is
 * what `pevctl check --json` prints, and the comparison is left as that describes it. It logs why it
 * fails.
 */
int check_run(Comparison *c, const Settings *settings, json_object **out);
