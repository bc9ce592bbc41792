/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "base/json.h"

/* The forms in which `pevctl check` gives a check's result. */

/* One sentence, as in "The unit foo.service took 2.0 s longer …: it waited." */
void verdict_put_headline(json_object *finding, Buffer *out);
/* Its stack on one line, outermost first; nothing if it has none. */
void verdict_put_stack(json_object *finding, Buffer *out);
/* The headline and all else about it, in lines. */
void verdict_put_finding(json_object *finding, Buffer *out);

typedef void VerdictFormat(json_object *result, Buffer *out);

VerdictFormat verdict_put_text, verdict_put_junit, verdict_put_tap;

/* It logs why it fails. */
int verdict_log(json_object *result);
