/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "analysis/diff-spans.h"
#include "analysis/intervals.h"
#include "base/json.h"
#include "model/explanation.h"
#include "model/format.h"
#include "render/profile.h"

/* What comes from the history, as words and as JSON. */

#define MOMENT_SIZE DATE_SIZE
#define RANGE_SIZE (2 * MOMENT_SIZE + 8)

/* excerpt-words.c. Times are by the span's clock, and are shown in local time. These return `out`. */
char *format_moment(char out[MOMENT_SIZE], const Coverage *c, int64_t time);
char *format_range(char out[RANGE_SIZE], const Coverage *c, int64_t from, int64_t to);
char *format_mark(char out[RANGE_SIZE], const Landmark *mark);
/* A clause, as in "the machine was suspended"; NULL if the reason is not known. */
const char *format_gap_reason(GapKind kind);

/* A phrase for the time that it covers, if it has data. */
void excerpt_put_cover(const Excerpt *e, Buffer *out);
/* Into an empty one: why it has no data or no samples, or what they lack. */
void excerpt_explain(const Excerpt *e, Explanation *out);
/* Adds what one event lacks of the time that has data. */
void excerpt_explain_event(const Excerpt *e, const HistorySum *sum, Explanation *out);

/* excerpt-samples.c. Without data they give what no samples would. */
int excerpt_export(const Excerpt *e, Exporter *exporter, FILE *out);
/* It adds to the ranking, sorts it, and logs why it fails. */
int excerpt_rank(const Excerpt *e, RankBy by, Ranking *out);

/* json-excerpt.c. docs/history.md has the keys. */
void json_set_rate(json_object *to, const char *key, double rate); /* null for NAN */
json_object *json_of_coverage(const Coverage *c);
/* Sets `event`, `units` and `intervals`. The heaviest `n_units` of each are named. */
void json_add_intervals(json_object *to, const Intervals *t, size_t n_units);
json_object *json_of_span_rows(const SpanRows *rows, size_t limit);

/* report-span.c. Appends a whole page, and logs why it fails. */
int report_put_span(const Intervals *t, Buffer *out);
