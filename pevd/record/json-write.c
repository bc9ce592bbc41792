/* SPDX-License-Identifier: GPL-2.0 */
#include "record/json.h"

static void append(void *out, const char *text, size_t size)
{
	buffer_put(out, text, size);
}

yajl_gen json_writer_new(Buffer *out)
{
	yajl_gen writer = yajl_gen_alloc(NULL);

	if (writer)
		yajl_gen_config(writer, yajl_gen_print_callback, append, out);
	else
		out->error = -ENOMEM;
	return writer;
}

void json_write_text(yajl_gen writer, const char *text)
{
	yajl_gen_string(writer, (const unsigned char *)text, strlen(text));
}

static void write_value(yajl_gen writer, const Column *column, const char *value);

static void write_members(yajl_gen writer, const Column *columns, const char *row, BootPart part)
{
	for (const Column *column = columns; column->key; column++) {
		if (column->part != part || (column->presence == OPTIONAL &&
					     !column_is_known(column, row + column->offset)))
			continue;

		json_write_text(writer, column->key);
		write_value(writer, column, row + column->offset);
	}
}

static void write_row(yajl_gen writer, const Layout *layout, const char *row)
{
	const Column *columns = layout->columns + layout->is_keyed;

	if (layout->is_keyed)
		write_value(writer, layout->columns, row + layout->columns->offset);

	if (layout->form == FORM_VALUE) {
		write_value(writer, columns, row + columns->offset);
	} else if (layout->form == FORM_OBJECT) {
		yajl_gen_map_open(writer);
		write_members(writer, columns, row, 0);
		yajl_gen_map_close(writer);
	} else {
		yajl_gen_array_open(writer);
		for (const Column *column = columns; column->key; column++)
			write_value(writer, column, row + column->offset);
		yajl_gen_array_close(writer);
	}
}

static void write_list(yajl_gen writer, const Layout *layout, const Rows *rows)
{
	(layout->is_keyed ? yajl_gen_map_open : yajl_gen_array_open)(writer);
	for (size_t i = 0; i < rows->n; i++)
		write_row(writer, layout, rows->items + i * layout->size);
	(layout->is_keyed ? yajl_gen_map_close : yajl_gen_array_close)(writer);
}

static void write_value(yajl_gen writer, const Column *column, const char *value)
{
	const Scalar *scalar = (const void *)value;

	if (column->type == COLUMN_LIST)
		write_list(writer, column->layout, (const Rows *)value);
	else if (column->type == COLUMN_ROW)
		write_row(writer, column->layout, value);
	else if (column->type == COLUMN_BOOL)
		yajl_gen_bool(writer, *(const bool *)value);
	else if (!column_is_known(column, value))
		yajl_gen_null(writer);
	else if (column->type == COLUMN_NUMBER)
		yajl_gen_integer(writer, column_number(column, value));
	else if (column->type == COLUMN_CHOICE)
		json_write_text(writer, column->choices[column_number(column, value)]);
	else if (column->type == COLUMN_SCALAR && scalar->is_number)
		yajl_gen_number(writer, scalar->text, strlen(scalar->text));
	else
		json_write_text(writer, *(const char *const *)value);
}

void json_write_part(yajl_gen writer, const Boot *boot, BootPart part)
{
	write_members(writer, boot_layout.columns, (const char *)boot, part);
}

void boot_put_json(const Boot *boot, bool is_pretty, Buffer *out)
{
	yajl_gen writer = json_writer_new(out);

	if (!writer)
		return;

	yajl_gen_config(writer, yajl_gen_beautify, is_pretty);
	yajl_gen_map_open(writer);
	json_write_text(writer, "format");
	json_write_text(writer, RECORD_FORMAT);
	json_write_text(writer, "version");
	yajl_gen_integer(writer, JSON_VERSION);
	for (BootPart part = 0; part < N_PARTS; part++)
		json_write_part(writer, boot, part);
	yajl_gen_map_close(writer);
	yajl_gen_free(writer);

	/* A pretty one has its newline. */
	buffer_put(out, "\n", !is_pretty);
}
