/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/growth.h"
#include "analysis/metrics.h"
#include "render/json.h"

/*
 * The page is a list of groups of like boots, which it holds as JSON. The scripts in page/ draw each
 * group from its own item, and from nothing else. A fleet's list begins with an item that has only
 * `check`, the whole fleet's verdict. The functions that can fail log why.
 */

/* So many findings get a trend and a flame graph of their own. */
#define MAX_CULPRITS 6

/* What a boot's record lacks. */
typedef struct Lack {
	const char *text;
	bool is_loss; /* a fault of this boot, and no limit that like boots share */
} Lack;

typedef LIST(Lack) Lacks;

/* report-lacks.c. The summary is enough. */
Lacks report_find_lacks(Arena *arena, const Boot *boot);

/* The boots of a trial, and the findings that are shown with them. */
typedef struct ReportGroup {
	Metrics *metrics;
	Findings findings;
	Arena arena;
	Lacks lacks[MAX_BOOTS];
} ReportGroup;

/*
 * report-group.c: appends the group's item to the text of the list. It takes `check` over.
 *
 *   kind       what its boots have in common, as one line
 *   check      the verdict
 *   latest     of the last candidate: which boot it is, and what it ran on
 *   boots      the baseline and then the candidates: `boot_id`, `candidate`, `phases`, the
 *              `changes` since the boot before, and `gaps`, which are its lacks
 *   culprits   `finding`, a position in the check's findings, and `times_ns`: one for each boot
 */
int report_put_group(ReportGroup *g, json_object *check, Buffer *out);

/*
 * report-owners.c
 *
 *   blame      the last candidate's phases, as `pevctl blame` has them. An owner may also have its
 *              `baseline_ns`, `new`, and an initcall's `result` other than 0
 *   rare       its first rare events; `rare_left_out` counts the others
 */
int report_add_owners(json_object *item, Metrics *m);

/*
 * report-path.c
 *
 *   path       as `pevctl why` has it, with the first of its `n_causes` and of the `n_waiting_for`
 *              jobs. Only the longest steps are there. Each run of others is one step, with no
 *              `state` but `parts`: each is [state, cause or null, time]
 *   no_path    in its place, why there is none: the waits are "unrecorded", have been "dropped"
 *              from the record, or are "unreadable"
 */
int report_add_path(json_object *item, Boot *boot);

/*
 * report-flames.c: appends the value of `flames`, and adds to the lacks. It is too large to be a tree.
 *
 *   flames     `names`, and `views`: each has its `event`; its `phase` or `finding`, or neither for
 *              the whole boot; how many `boots` of the two sides went into it, and whether later
 *              ones were `skipped` for want of stacks; its heaviest `nodes`; and how many are
 *              `left_out`. A node is [parent, name, kernel, the two sides' totals, their self
 *              times], with the means for one boot, and comes after its parent
 */
int report_put_flames(ReportGroup *g, Buffer *out);

/* report-page.c. `text` is what a browser without scripts shows in place of the groups. */
void report_put_page(const Buffer *groups, const char *title, const char *text, Buffer *out);

/* Appends it as text, and takes it over. */
void report_put_json(json_object *value, Buffer *out);
