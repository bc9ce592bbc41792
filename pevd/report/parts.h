/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <math.h>

#include "check/growth.h"
#include "check/metrics.h"

/* The parts of a group. Each adds the keys named to `group`, and logs why it fails. */

/* So many findings get a trend and a flame graph of their own. */
#define MAX_CULPRITS 6

/*
 * trend.c
 *
 *   boots      the baseline and then the candidates: `boot_id`, `candidate`, `phases`, the
 *              `changes` since the boot before, and `gaps`
 *   culprits   `finding`, a position in the check's findings, and `times_ns`: one for each boot
 */
int report_add_trend(json_object *group, Metrics *m, json_object *findings);

/*
 * owners.c
 *
 *   blame      the last candidate's phases, as in history/blame.h. An owner may also have its
 *              `baseline_ns`, `new`, and an initcall's `result` other than 0
 *   rare       its first rare events, as in its "recorded"; `rare_left_out` counts the others
 */
int report_add_owners(json_object *group, Metrics *m);

/*
 * flames.c, after the trend
 *
 *   flames     `names`, and `views`: each has its `event`; its `phase` or `finding`, or neither for
 *              the whole boot; how many `boots` of the two sides went into it; and its nodes
 */
int report_add_flames(json_object *group, const Metrics *m, json_object *findings);

/*
 * flame-nodes.c: adds a view's heaviest `nodes`, and how many are `left_out`. A node is [parent,
 * name, kernel, the two sides' totals, their self times], with the means for one boot, and comes
 * after its parent. It logs nothing.
 */
int report_add_flame_nodes(json_object *view, const Growth *g, Pool *names);

/*
 * gaps.c: what a record lacks, as a list of `text` and `loss`. A loss is a fault of this boot; the
 * others are limits that like boots share. BOOT_RECORD_HEAD is enough.
 */
json_object *report_gaps(const BootRecord *record);
void report_add_gap(json_object *gaps, bool is_loss, const char *format, ...) PRINTF(3, 4);

/* NAN is null. */
static inline json_object *json_new_time(double ns)
{
	return isnan(ns) ? NULL : json_object_new_int64(llround(ns));
}
