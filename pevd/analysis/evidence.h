/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/scores.h"

/* What one run of boots shows against one baseline, by the stricter rules of a history. */

/* A time that stands out. */
typedef struct Rise {
	uint32_t owner;
	Measure measure;
	Spread spread;
	double score; /* 0 if there is none */
	double bar; /* a boot with this score has the rise too */
	double weight; /* as from scores_weigh() */
	double own_p; /* as from own_p_value(). The test of all times cannot give less */
} Rise;

typedef struct Evidence {
	Rise rise; /* the heaviest that is enough to open a regression or, if one is open, to go on */
	bool is_doubtful; /* enough not to pass */
} Evidence;

typedef struct Examiner {
	const Metrics *metrics;
	Buffer series; /* of Rise: the times that can ever have a score */
	Buffer paced; /* by series and boot */
	Buffer n_high; /* likewise: how many earlier boots can have one */
	Buffer weights, p_values;
} Examiner;

/* These fail only for memory. */
int examiner_init(Examiner *e, const Metrics *m);
int examiner_examine(Examiner *e, const Choice *choice, bool is_open, Evidence *out);
void examiner_clear(Examiner *e);
