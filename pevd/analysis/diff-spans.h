/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <math.h>

#include "analysis/intervals.h"
#include "analysis/sides.h"

/* Two spans side by side. Each figure is divided by the time for which its event has data. */

typedef struct SpanRow {
	const char *name;
	bool is_ns;
	double rates[2]; /* as rate_of() gives them, for BEFORE and AFTER; NAN if unknown */
} SpanRow;

typedef LIST(SpanRow) SpanRows;

static inline double span_row_change(const SpanRow *row)
{
	return row->rates[AFTER] - row->rates[BEFORE];
}

/* The rows of one kind, which are found by their names until they are sorted. */
typedef struct SpanTable {
	SpanRows rows;
	Pool names;
	Arena arena;
} SpanTable;

void span_table_init(SpanTable *t);
void span_table_clear(SpanTable *t);

/* These fail only for memory. An event that a side lacks is unknown there. */
int span_table_add_counts(SpanTable *t, int side, const Excerpt *e);
/* A name that a side lacks had no samples there. The excerpt must have sampled its event. */
int span_table_add_ranking(SpanTable *t, int side, const Excerpt *e, const Ranking *ranking);

/* By the size of the change, largest first. */
void span_table_sort(SpanTable *t);
