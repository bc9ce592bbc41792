/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/json.h"
#include "cli/arguments.h"

/*
 * An answer that is empty or short says why. That is no error, so the output keeps its form: the
 * reason goes to stderr, and into the JSON under one of these keys.
 */

#define KEY_EMPTY "empty_reason"
#define KEY_SHORT "shortfall"
/* An answer from the history also says what time it covers. The second is a key within the first. */
#define KEY_SPAN "span"
#define KEY_COVER "text"

/* Sets one of the keys in `notes`. */
void explain_set(json_object *notes, const char *key, const char *format, ...) PRINTF(3, 4);
/* Adds whole sentences to KEY_SHORT. */
void explain_add_shortfall(json_object *notes, const char *text);
/* Logs those that `notes` has, and adds them to `result` if that is another object. */
void explain_tell(json_object *notes, json_object *result);
/* A line below a table, if `notes` has a span with data. */
void explain_print_cover(json_object *notes, FILE *out);

/* Asks pevd about the filters. It logs why it fails, as it does for a unit that does not exist. */
int explain_filters(const Arguments *args, json_object *notes);
/* Returns whether the phase that was asked for has yet to begin, and then sets KEY_EMPTY. */
bool explain_future_phase(const Arguments *args, json_object *snapshot, json_object *notes);
