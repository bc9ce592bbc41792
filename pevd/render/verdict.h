/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/reported.h"
#include "base/buffer.h"

/* A verdict for people, for CI and for the journal. */

/* verdict-finding.c */

/* One sentence, as in "The unit foo.service took 2.0 s, not 1.0 s (+1.0 s): it was asleep." */
void verdict_put_headline(const Finding *f, Buffer *out);
/* For one that has its `since`: a sentence that says when it began. */
void verdict_put_onset(const Finding *f, Buffer *out);
/* Its stack on one line, outermost first; nothing if it has none. */
void verdict_put_stack(const Finding *f, Buffer *out);
/* The headline and all else about it, in lines. */
void verdict_put_finding(const Finding *f, Buffer *out);

void verdict_put_time(Buffer *out, const char *before, int64_t ns);
/* Up to `most` names, as in "a, b and 7 more". */
void verdict_put_machines(Machines machines, size_t most, Buffer *out);

/* verdict-text.c. Those of a diff too. */
void verdict_put_gaps(UnwatchedList gaps, Buffer *out);

typedef void VerdictFormat(const Verdict *v, Buffer *out);

VerdictFormat verdict_put_text, verdict_put_junit, verdict_put_tap;

/* It logs why it fails. */
int verdict_log(const Verdict *v, Reported *reported);
