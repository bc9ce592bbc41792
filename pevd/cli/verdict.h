/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "base/json.h"
#include "cli/reported.h"

/* The forms in which `pevctl check` gives a check's result. */

/* One sentence, as in "The unit foo.service took 2.0 s longer …: it waited." */
void verdict_put_headline(json_object *finding, Buffer *out);
/* For one that has "since": a sentence that says when it began. */
void verdict_put_onset(json_object *finding, Buffer *out);
/* Its stack on one line, outermost first; nothing if it has none. */
void verdict_put_stack(json_object *finding, Buffer *out);
/* The headline and all else about it, in lines. */
void verdict_put_finding(json_object *finding, Buffer *out);
/* Those of a diff too. */
void verdict_put_gaps(json_object *gaps, Buffer *out);

/* Up to `most` names from a list of a fleet's machines, as in "a, b and 7 more". */
void verdict_put_machines(json_object *machines, size_t most, Buffer *out);
/* For a fleet's finding, the lines that say on which machines it is. */
void verdict_put_whereabouts(json_object *finding, Buffer *out);
/* For a fleet's result: a sentence that says how much was judged, and a few lines for each group. */
void verdict_put_extent(json_object *result, Buffer *out);
void verdict_put_groups(json_object *result, Buffer *out);

/* In a fleet, a regression can have suspects beside its findings. */
static inline bool verdict_is_suspect(json_object *finding)
{
	return json_get(finding, "confirmed") &&
	       !json_object_get_boolean(json_get(finding, "confirmed"));
}

typedef void VerdictFormat(json_object *result, Buffer *out);

VerdictFormat verdict_put_text, verdict_put_junit, verdict_put_tap;

/* It logs why it fails. */
int verdict_log(json_object *result, Reported *reported);
