/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/comparison.h"

/* The verdict on one baseline and its candidates. */

/* With fewer boots in the baseline, nothing passes. */
#define MIN_BASELINE_TO_PASS 10

typedef struct Judgement {
	json_object *result;
	bool is_slower; /* the test has found it, and so the findings are no mere suspects */
	bool is_unfinished;
} Judgement;

void judgement_clear(Judgement *j);

/* Unless it `may_test`, what is slower is only a suspect. It logs why it fails. */
int judge_comparison(const Comparison *c, const Settings *settings, bool may_test, Judgement *out);
