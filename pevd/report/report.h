/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "check/comparison.h"

/*
 * The HTML page. It is a list of groups of like boots, which it holds as JSON. The scripts in page/
 * draw each group from its own item, and from nothing else. A fleet's list begins with an item that
 * has only `check`, the whole fleet's result.
 */

/*
 * A group, from a comparison and the result that check_run() gave for it. It does not refer to the
 * comparison, which can be freed before the next is made. It logs why it fails.
 *
 *   kind       what its boots have in common, as one line
 *   check      the result itself. The page needs a `headline` in each finding
 *   latest     of the last candidate: which boot it is, and what it ran on
 *
 * The other keys are those of parts.h.
 */
int report_group(const Comparison *c, json_object *result, json_object **out);

/* Append the page. `text` is what a browser without scripts shows in place of the groups. */
void report_put_page(json_object *groups, const char *text, Buffer *out);
