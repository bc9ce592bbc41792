/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "cli/arguments.h"
#include "render/excerpt.h"

/* What the commands that read the history share. Those that can fail log why. */

/* Whether a command was given a span that only the history can answer for. */
bool span_is_wanted(const Arguments *args);

/* It must not move. */
typedef struct Span {
	History *history;
	int64_t now;
	Window window;
} Span;

/* Only the history, and no window yet. */
int span_open_history(Span *s, const Arguments *args);
int span_open(Span *s, const Arguments *args);
void span_clear(Span *s);

/* With the filters that the arguments have. */
HistoryQuestion span_question(const Window *w, const Arguments *args, HistoryDetail detail);

/* Gives `notes` KEY_SPAN, and the explanation under its key. */
int span_note(const Excerpt *e, const Explanation *explanation, json_object *notes);
/* The same, with what excerpt_explain() says. */
int span_note_plainly(const Excerpt *e, json_object *notes);

/* Opens the span, asks for its samples and notes the answer. Clear both even after a failure. */
int span_ask_samples(Span *s, Excerpt *e, const Arguments *args, HistoryDetail detail,
		     json_object *notes);
/* For `top`. `lost` is UNKNOWN for a span without data. */
int span_rank(const Arguments *args, Ranking *out, bool *is_ns, int64_t *lost, json_object *notes);
