/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/grid.h"

#include <inttypes.h>
#include <stdarg.h>

#include "base/log.h"

#define GAP "  "
/* A cell that is wider stands out of its column, and pads no other. */
#define MAX_WIDTH 256
/* Begins a cell that is a line of its own. No text has it. */
#define LINE_MARK '\n'

void grid_clear(Grid *grid)
{
	buffer_clear(&grid->cells);
}

void grid_add(Grid *grid, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	buffer_vprintf(&grid->cells, format, args);
	va_end(args);
	buffer_put(&grid->cells, "", 1);
}

void grid_add_line(Grid *grid, const char *format, ...)
{
	va_list args;

	buffer_printf(&grid->cells, "%c", LINE_MARK);
	va_start(args, format);
	buffer_vprintf(&grid->cells, format, args);
	va_end(args);
	buffer_put(&grid->cells, "", 1);
}

void grid_add_headings(Grid *grid, const char *words)
{
	for (size_t n; (n = strcspn(words, " ")) > 0; words += n + strspn(words + n, " "))
		grid_add(grid, "%.*s", (int)n, words);
}

void grid_add_amount(Grid *grid, uint64_t amount, bool is_ns)
{
	char text[AMOUNT_SIZE];

	if (is_ns)
		grid_add(grid, "%s", format_ns(text, amount));
	else
		grid_add(grid, "%" PRIu64, amount);
}

/* In characters, taking each to be one column wide. */
static int width_of(const char *cell)
{
	int width = 0;

	for (; *cell; cell++)
		width += (*cell & 0xc0) != 0x80;

	return width;
}

int grid_print(const Grid *grid)
{
	CLEANUP(freep) int *widths = calloc(grid->n_columns, sizeof(*widths));
	const char *first = (const char *)grid->cells.data, *end = first + grid->cells.size;
	size_t column = 0;

	if (!widths || grid->cells.error)
		return log_oom();

	for (const char *cell = first; cell < end; cell += strlen(cell) + 1) {
		int width = width_of(cell);

		if (*cell == LINE_MARK)
			continue;
		if (width <= MAX_WIDTH)
			widths[column] = MAX(widths[column], width);
		column = (column + 1) % grid->n_columns;
	}

	for (const char *cell = first; cell < end; cell += strlen(cell) + 1) {
		bool left = column < 64 && grid->left_aligned >> column & 1;
		bool last = column == grid->n_columns - 1;
		int padding = MAX(widths[column] - width_of(cell), 0);

		if (*cell == LINE_MARK) {
			puts(cell + 1);
			continue;
		}

		printf("%*s%s%*s%s", left ? 0 : padding, "", cell, left && !last ? padding : 0, "",
		       last ? "\n" : GAP);
		column = last ? 0 : column + 1;
	}

	return 0;
}

void grid_print_wrapped(const char *text, int indent, int width)
{
	for (int column = indent; *text; text += strspn(text, " ")) {
		int n = (int)strcspn(text, " ");

		if (column > indent && column + 1 + n > width)
			column = printf("\n%*s", indent, "") - 1;
		column += printf("%s%.*s", column > indent ? " " : "", n, text);
		text += n;
	}

	putchar('\n');
}
