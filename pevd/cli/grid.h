/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "model/format.h"

/* A table for people. Cells are added row by row, beginning with the headings, and must be text. */
typedef struct Grid {
	size_t n_columns;
	uint64_t left_aligned; /* a bit for each of the first columns; the others hold numbers */
	Buffer cells; /* each ends in a NUL */
} Grid;

void grid_clear(Grid *grid);

/* One cell for each word. */
void grid_add_headings(Grid *grid, const char *words);
void grid_add(Grid *grid, const char *format, ...) PRINTF(2, 3);
/* Between two rows: a line that belongs to no column. */
void grid_add_line(Grid *grid, const char *format, ...) PRINTF(2, 3);
/* A count as it is, or nanoseconds in a unit that suits them. */
void grid_add_amount(Grid *grid, uint64_t amount, bool is_ns);

int grid_print(const Grid *grid);

/* A paragraph, from the column `indent`, where the cursor is. A word is never broken. */
void grid_print_wrapped(const char *text, int indent, int width);
