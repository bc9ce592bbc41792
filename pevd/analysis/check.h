/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/fleet.h"

/* Judges boots against earlier ones and against budgets; docs/check.md has the method. */
typedef struct Check {
	Arena arena;
	Lineup lineup;
	Verdict verdict;

	/* How it came about, for a report: by one of these, as the lineup says. */
	Trial trial;
	Fleet fleet;
} Check;

/* The check is zeroed at first. It logs why it fails. Clear it even then. */
int check_run(Check *c, const CheckRequest *request, const Settings *settings);
void check_clear(Check *c);
