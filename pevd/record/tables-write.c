/* SPDX-License-Identifier: GPL-2.0 */
#include "record/tables.h"

/* More than any number takes. */
#define NUMBER_SIZE 32

const char *const part_names[N_PARTS] = {
	[PART_SUMMARY] = "summary",   [PART_OWNERS] = "owners",	    [PART_FUNCTIONS] = "functions",
	[PART_RECORDED] = "recorded", [PART_PROFILE] = "profile",   [PART_JOBS] = "jobs",
	[PART_WAITS] = "waits",	      [PART_SHUTDOWN] = "shutdown", [PART_LAST] = "last",
};

size_t layout_leaves(const Layout *layout, BootPart part, Leaf out[MAX_LEAVES])
{
	size_t n = 0;

	for (const Column *column = layout->columns; column->key; column++) {
		bool is_object = column->type == COLUMN_ROW && column->layout->form == FORM_OBJECT;

		if (column->part != part)
			continue;

		/* An optional object has a cell too, which says that it is there. */
		if (!is_object || column->presence == OPTIONAL)
			out[n++] = (Leaf){ NULL, column, column->offset };
		for (const Column *in = is_object ? column->layout->columns : NULL; in && in->key;
		     in++)
			out[n++] = (Leaf){ column->key, in, column->offset + in->offset };
	}

	return n;
}

static inline void put_char(Buffer *out, char c)
{
	if (out->size < out->capacity)
		out->data[out->size++] = c;
	else
		buffer_put(out, &c, 1);
}

static void put_text(Buffer *out, const char *text)
{
	buffer_put(out, text, strlen(text));
}

/* A profile has a hundred thousand, and printf() would take ten times as long. */
static inline void put_number(Buffer *out, int64_t number)
{
	uint64_t left = number < 0 ? -(uint64_t)number : (uint64_t)number;
	char text[2 * NUMBER_SIZE], *end = text + NUMBER_SIZE, *start = end;
	char *room = buffer_extend(out, NUMBER_SIZE);

	if (!room)
		return;

	do
		*--start = (char)('0' + left % 10);
	while ((left /= 10) > 0);
	if (number < 0)
		*--start = '-';

	/* A copy of a fixed size takes a few instructions. What follows the number is given back. */
	memcpy(room, start, NUMBER_SIZE);
	out->size -= start - text;
}

static void put_cell(Buffer *out, const Column *column, const char *value);

/* Within a cell, rows are of numbers, and are spelt as in JSON. */
static void put_numbers(Buffer *out, const Layout *layout, const char *row)
{
	for (const Column *column = layout->columns; column->key; column++) {
		if (layout->form == FORM_TUPLE)
			put_char(out, column == layout->columns ? '[' : ',');
		put_cell(out, column, row + column->offset);
	}
	if (layout->form == FORM_TUPLE)
		put_char(out, ']');
}

/* One with keys is the last of its row, and has two cells for each item. */
static void put_list(Buffer *out, const Layout *layout, const Rows *rows)
{
	if (!layout->is_keyed)
		put_char(out, '[');

	for (size_t i = 0; i < rows->n; i++) {
		const char *row = rows->items + i * layout->size;

		if (i > 0)
			put_char(out, layout->is_keyed ? '\t' : ',');
		if (!layout->is_keyed) {
			put_numbers(out, layout, row);
			continue;
		}

		put_cell(out, &layout->columns[0], row + layout->columns[0].offset);
		put_char(out, '\t');
		put_cell(out, &layout->columns[1], row + layout->columns[1].offset);
	}

	if (!layout->is_keyed)
		put_char(out, ']');
}

static void put_cell(Buffer *out, const Column *column, const char *value)
{
	const Scalar *scalar = (const void *)value;

	switch (column->type) {
	case COLUMN_NUMBER:
		put_number(out, column_number(column, value));
		break;
	case COLUMN_CHOICE:
		put_text(out, column->choices[column_number(column, value)]);
		break;
	case COLUMN_SCALAR:
		put_text(out, scalar->is_number ? "" : "\"");
		put_text(out, scalar->text);
		put_text(out, scalar->is_number ? "" : "\"");
		break;
	case COLUMN_LIST:
		put_list(out, column->layout, (const Rows *)value);
		break;
	case COLUMN_ROW:
	case COLUMN_BOOL:
		if (column->layout && column->layout->form == FORM_TUPLE)
			put_numbers(out, column->layout, value);
		else
			put_text(out, "true");
		break;
	default:
		put_text(out, *(const char *const *)value);
	}
}

static void put_name(Buffer *out, const Leaf *leaf)
{
	if (leaf->object) {
		put_text(out, leaf->object);
		put_char(out, '.');
	}
	put_text(out, leaf->column->key);
}

static bool is_known_in_any(const Leaf *leaf, const Layout *layout, const Rows *rows)
{
	for (size_t i = 0; i < rows->n; i++)
		if (column_is_known(leaf->column, rows->items + i * layout->size + leaf->offset))
			return true;

	return false;
}

/* A row ends with the last of its cells that is known. */
static void put_row(Buffer *out, const Leaf *leaves, size_t n, const char *row)
{
	for (size_t i = 0, n_tabs = 0; i < n; i++) {
		const Column *column = leaves[i].column;

		if (column->type != COLUMN_NUMBER || column->presence != REQUIRED) {
			if (!column_is_known(column, row + leaves[i].offset))
				continue;
		}

		for (; n_tabs < i; n_tabs++)
			put_char(out, '\t');
		if (column->type == COLUMN_NUMBER)
			put_number(out, column_number(column, row + leaves[i].offset));
		else
			put_cell(out, column, row + leaves[i].offset);
	}
	put_char(out, '\n');
}

static void put_table(Buffer *out, const Leaf *title, const Rows *rows)
{
	const Layout *layout = title->column->layout;
	Leaf leaves[MAX_LEAVES];
	size_t n = 0;

	if (out->size > 0)
		put_char(out, '\n');
	put_name(out, title);
	put_char(out, '\t');
	put_number(out, (int64_t)rows->n);

	for (size_t i = 0, n_all = layout_leaves(layout, 0, leaves); i < n_all; i++) {
		if (leaves[i].column->presence != REQUIRED &&
		    !is_known_in_any(&leaves[i], layout, rows))
			continue;

		put_char(out, n == 0 ? '\n' : '\t');
		put_name(out, &leaves[i]);
		leaves[n++] = leaves[i];
	}
	put_char(out, '\n');

	for (size_t i = 0; i < rows->n; i++)
		put_row(out, leaves, n, rows->items + i * layout->size);
}

void tables_write(const Boot *boot, BootPart part, Buffer *out)
{
	Leaf leaves[MAX_LEAVES];
	size_t n = layout_leaves(&boot_layout, part, leaves);

	if (part == PART_SUMMARY)
		buffer_printf(out, "format\t" RECORD_FORMAT "\nversion\t%d\n", TABLES_VERSION);

	for (const Leaf *leaf = leaves; leaf < leaves + n; leaf++) {
		const char *value = (const char *)boot + leaf->offset;
		const Column *column = leaf->column;

		if (column->type == COLUMN_LIST) {
			if (column->presence == REQUIRED || column_is_known(column, value))
				put_table(out, leaf, (const Rows *)value);
		} else if (column_is_known(column, value)) {
			put_name(out, leaf);
			put_char(out, '\t');
			put_cell(out, column, value);
			put_char(out, '\n');
		}
	}
}
