/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/leads.h"
#include "analysis/past.h"

/* The check of one subject: of one machine, whether it is alone or one of a fleet. */
typedef struct Trial {
	const Subject *subject;
	const Settings *settings;
	Arena *arena; /* for the verdict */
	Proofs proofs;
	bool with_stacks;

	/* What trial_run() adds. */
	Past *past;
	Choice choice; /* the boots that the verdict is about */
	bool is_tested; /* or else that choice could only give suspects */
	Metrics *metrics; /* of those */
	Verdict verdict;
} Trial;

/* It logs why it fails. Clear the trial even then. */
int trial_run(Trial *t);
void trial_clear(Trial *t);
