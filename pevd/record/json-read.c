/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Anyone may have written the text, with its keys in any order. yajl reports it value by value, and
 * each goes straight to its place in the model, so a part that is not wanted takes no memory.
 */
#include "record/json.h"

#include <inttypes.h>
#include <yajl_parse.h>

#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define READ_SIZE 32768
#define MAX_LEVELS 32
#define MAX_FRAMES 8
#define NUMBER_SIZE 64

/* An object or an array that is being read into a row or a list. */
typedef struct Frame {
	const Layout *layout;
	const Column *list; /* NULL for a row */
	char *at; /* the row, or the list's Rows */
	const Column *column; /* of a row: the one whose value comes, or NULL to skip that */
	size_t n_values;
	uint64_t seen; /* a bit for each column */
} Frame;

typedef struct Decoder {
	Boot *boot;
	BootParts parts;
	Arena *arena; /* of the part that is being read */

	Frame frames[MAX_FRAMES];
	size_t n_frames;
	size_t level; /* of nesting. It is more than `n_frames` within what is skipped */
	size_t n_events;

	enum {
		KEY_OTHER,
		KEY_FORMAT,
		KEY_VERSION
	} key;
	bool has_format, has_more;
	int64_t version;

	/* After the first fault, the rest is read only for the format and the version. */
	int error;
	Why why;
} Decoder;

/* Where a value goes. */
typedef struct Target {
	const Column *column;
	const Layout *layout;
	void *at;
} Target;

static const char *key_of(const Frame *frame)
{
	const Rows *rows = (const Rows *)frame->at;

	if (!frame->list)
		return frame->column ? frame->column->key : "";

	return frame->layout->is_keyed && rows->n > 0 ?
		       *(const char **)(rows->items + (rows->n - 1) * frame->layout->size) :
		       NULL;
}

/* Its result is a handler's, as below: whether to go on. */
static int give_up(Decoder *d, int error)
{
	d->error = error;
	d->n_frames = MIN(d->n_frames, 1U);
	d->frames[0].column = NULL;
	return error == -EBADMSG && d->n_frames > 0 && !(d->has_format && d->version);
}

/* It names the place of the last value in so many frames, as in "units[3].name is missing". */
static int refuse_in(Decoder *d, size_t n_frames, const char *complaint)
{
	char place[160] = "";

	for (const Frame *frame = d->frames; frame < d->frames + n_frames; frame++) {
		size_t n = strlen(place);

		if (key_of(frame))
			snprintf(place + n, sizeof(place) - n, "%s%.48s", n > 0 ? "." : "",
				 key_of(frame));
		else
			snprintf(place + n, sizeof(place) - n, "[%zu]", frame->n_values - 1);
	}

	return give_up(d, why_set(&d->why, -EBADMSG, "%s %s", place, complaint));
}

static int refuse(Decoder *d, const char *complaint)
{
	return refuse_in(d, d->n_frames, complaint);
}

static int refuse_type(Decoder *d, const Target *target)
{
	static const char *const complaints[COLUMN_LIST + 1] = {
		[COLUMN_NUMBER] = "is not an integer",
		[COLUMN_BOOL] = "is not true or false",
		[COLUMN_CHOICE] = "is not a string",
		[COLUMN_TEXT] = "is not a string",
		[COLUMN_ID] = "is not 32 hex digits in lower case",
		[COLUMN_SCALAR] = "is not a string or an integer",
	};
	const Layout *layout = target->layout;

	if (!layout)
		return refuse(d, complaints[target->column->type]);

	return refuse(d, (target->column->type == COLUMN_LIST ? layout->is_keyed :
								layout->form == FORM_OBJECT) ?
				 "is not an object" :
				 "is not a list");
}

static int check_memory(Decoder *d)
{
	if (d->arena->error)
		return give_up(d, why_set_errno(&d->why, d->arena->error));
	if (d->arena->size > RECORD_MAX_MEMORY)
		return give_up(d, why_set(&d->why, -EFBIG, "it would take more than %d MiB",
					  RECORD_MAX_MEMORY >> 20));
	return true;
}

/* Returns NULL after a fault. */
static char *add_row(Decoder *d, Frame *frame)
{
	char complaint[64], *row;

	if (((Rows *)frame->at)->n == (size_t)frame->list->max) {
		snprintf(complaint, sizeof(complaint), "has more than %" PRId64 " items",
			 frame->list->max);
		refuse_in(d, d->n_frames - 1, complaint);
		return NULL;
	}

	row = rows_add(d->arena, (Rows *)frame->at, frame->layout);
	return check_memory(d) ? row : NULL;
}

static bool find_in_list(Decoder *d, Frame *frame, Target *out)
{
	static const Column whole_row = { .type = COLUMN_ROW, .presence = REQUIRED };
	const Layout *layout = frame->layout;
	const Column *value = layout->columns + layout->is_keyed;
	const Rows *rows = (const Rows *)frame->at;
	char *row = layout->is_keyed ? rows->items + (rows->n - 1) * layout->size :
				       add_row(d, frame);

	if (row && layout->form == FORM_VALUE)
		*out = (Target){ value, NULL, row + value->offset };
	else
		*out = (Target){ &whole_row, layout, row };
	return row;
}

/* For each value. Returns false if it is to be skipped. */
static bool find_target(Decoder *d, Target *out)
{
	Frame *frame = &d->frames[MAX(d->n_frames, 1U) - 1];

	d->n_events++;
	if (d->level == 0)
		give_up(d, why_set(&d->why, -EBADMSG, "it is not a JSON object"));
	if (d->level == 0 || d->level > d->n_frames)
		return false;

	frame->n_values++;
	if (frame->list)
		return find_in_list(d, frame, out);

	if (frame->layout->form == FORM_TUPLE && (frame->n_values == 1 || frame->column)) {
		frame->column = frame->layout->columns + frame->n_values - 1;
		frame->column = frame->column->key ? frame->column : NULL;
		d->has_more |= !frame->column;
	}
	if (!frame->column)
		return false;

	frame->seen |= UINT64_C(1) << (frame->column - frame->layout->columns);
	*out = (Target){ frame->column, frame->column->layout, frame->at + frame->column->offset };
	return true;
}

/* After a value that was skipped. */
static int goes_on(Decoder *d)
{
	return !d->error || give_up(d, d->error);
}

/* A JSON string can hold any bytes, NULs too. */
static const char *copy_text(Decoder *d, const unsigned char *bytes, size_t length)
{
	const char *s = arena_copy_bytes(d->arena, (const char *)bytes, length);
	CLEANUP(buffer_clear) Buffer text = {};

	if (d->arena->error || (strlen(s) == length && text_is_escaped(s)))
		return s;

	for (const char *piece = s; piece <= s + length; piece += strlen(piece) + 1) {
		CLEANUP(freep) char *escaped = text_escape(piece);

		buffer_printf(&text, "%s%s", piece > s ? "\\x00" : "", escaped ?: "");
		text.error = escaped ? text.error : -ENOMEM;
	}

	d->arena->error = text.error;
	return text.error ? "" : arena_copy(d->arena, (const char *)text.data);
}

static int refuse_long_string(Decoder *d)
{
	return give_up(d, why_set(&d->why, -E2BIG, "it has a string of more than %d KiB",
				  RECORD_MAX_STRING >> 10));
}

static int take_text(Decoder *d, const unsigned char *bytes, size_t length, const char **out)
{
	*out = copy_text(d, bytes, length);
	return strlen(*out) > RECORD_MAX_STRING ? refuse_long_string(d) : check_memory(d);
}

static bool equals(const unsigned char *bytes, size_t length, const char *word)
{
	return strlen(word) == length && memcmp(bytes, word, length) == 0;
}

static bool is_in_table(const Decoder *d)
{
	for (size_t i = 0; i < d->n_frames; i++)
		if (d->frames[i].list)
			return true;

	return false;
}

static int on_string(void *userdata, const unsigned char *bytes, size_t length)
{
	Decoder *d = userdata;
	Target t;

	if (d->level == 1 && d->key == KEY_FORMAT)
		d->has_format = equals(bytes, length, RECORD_FORMAT);
	if (!find_target(d, &t))
		return goes_on(d);

	switch (t.column->type) {
	case COLUMN_CHOICE:
		for (int64_t i = t.column->min; i <= t.column->max; i++)
			if (equals(bytes, length, t.column->choices[i])) {
				column_set_number(t.column, t.at, i);
				return true;
			}
		return refuse(d, "has an unknown value");
	case COLUMN_ID:
		return take_text(d, bytes, length, t.at) &&
		       (is_id(*(const char **)t.at) || refuse_type(d, &t));
	case COLUMN_TEXT:
	case COLUMN_SCALAR:
		/* In a table, an optional string that is empty says nothing. */
		return (length == 0 && t.column->presence != REQUIRED && is_in_table(d)) ||
		       take_text(d, bytes, length, t.at);
	default:
		return refuse_type(d, &t);
	}
}

/* Returns false unless it is whole. jq, for one, writes a large integer with an exponent. */
static bool spell_integer(const char *text, size_t length, char out[NUMBER_SIZE])
{
	double number;

	if (length >= NUMBER_SIZE)
		return false;

	*(char *)mempcpy(out, text, length) = '\0';
	if (!strpbrk(out, ".eE"))
		return true;

	number = strtod(out, NULL);
	if (!(number > -0x1p63 && number < 0x1p64) ||
	    (number < 0x1p63 && number != (double)(int64_t)number))
		return false;

	snprintf(out, NUMBER_SIZE, "%.0f", number);
	return true;
}

static int on_number(void *userdata, const char *text, size_t length)
{
	Decoder *d = userdata;
	char digits[NUMBER_SIZE];
	int64_t number;
	Target t;

	if (d->level == 1 && d->key == KEY_VERSION && spell_integer(text, length, digits))
		d->version = strtoll(digits, NULL, 10);
	if (!find_target(d, &t))
		return goes_on(d);

	if ((t.column->type != COLUMN_NUMBER && t.column->type != COLUMN_SCALAR) ||
	    !spell_integer(text, length, digits))
		return refuse_type(d, &t);

	if (t.column->type == COLUMN_SCALAR) {
		*(Scalar *)t.at = (Scalar){ arena_copy(d->arena, digits), true };
		return is_decimal(digits) ? check_memory(d) : refuse(d, "is out of range");
	}

	/* One that overflows is as large as can be, which no column allows. */
	number = strtoll(digits, NULL, 10);
	if (number < t.column->min || number > t.column->max)
		return refuse(d, "is out of range");

	column_set_number(t.column, t.at, number);
	return true;
}

static int on_boolean(void *userdata, int value)
{
	Target t;

	if (!find_target(userdata, &t))
		return goes_on(userdata);
	if (t.column->type != COLUMN_BOOL)
		return refuse_type(userdata, &t);

	*(bool *)t.at = value;
	return true;
}

static int on_null(void *userdata)
{
	Target t;

	if (!find_target(userdata, &t))
		return goes_on(userdata);

	return t.column->presence != REQUIRED || refuse(userdata, "is missing");
}

static int enter(Decoder *d, const Target *t, bool is_object)
{
	bool is_list = t->column->type == COLUMN_LIST;

	if (!t->layout ||
	    is_object != (is_list ? t->layout->is_keyed : t->layout->form == FORM_OBJECT))
		return refuse_type(d, t);

	if (is_list)
		*(Rows *)t->at = (Rows){ arena_reserve(d->arena, NULL, 0, 0), 0 };
	else if (t->column->presence == OPTIONAL)
		*(bool *)t->at = true;

	d->frames[d->n_frames++] = (Frame){ .layout = t->layout,
					    .list = is_list ? t->column : NULL,
					    .at = t->at,
					    .seen = t->layout->is_keyed };
	return check_memory(d);
}

static int begin(Decoder *d, bool is_object)
{
	int r = true;
	Target t;

	if (d->level == MAX_LEVELS)
		return give_up(d, why_set(&d->why, -EFBIG, "it has nesting too deep"));

	if (d->level == 0 && is_object)
		d->frames[d->n_frames++] = (Frame){ .layout = &boot_layout, .at = (char *)d->boot };
	else
		r = find_target(d, &t) ? enter(d, &t, is_object) : goes_on(d);

	d->level++;
	return r;
}

static int on_object(void *userdata)
{
	return begin(userdata, true);
}

static int on_array(void *userdata)
{
	return begin(userdata, false);
}

static int on_end(void *userdata)
{
	Decoder *d = userdata;
	Frame *frame = &d->frames[d->n_frames - 1];

	d->n_events++;
	if (d->level-- > d->n_frames || d->error)
		return true;

	for (const Column *column = frame->layout->columns; !frame->list && column->key; column++)
		if (column->presence == REQUIRED &&
		    !(frame->seen & UINT64_C(1) << (column - frame->layout->columns))) {
			frame->column = column;
			return refuse(d, "is missing");
		}

	d->n_frames--;
	return true;
}

static int on_key(void *userdata, const unsigned char *bytes, size_t length)
{
	Decoder *d = userdata;
	Frame *frame = &d->frames[d->n_frames - 1];
	const Column *column;
	char *row;

	d->n_events++;
	if (d->level == 1)
		d->key = equals(bytes, length, "format")  ? KEY_FORMAT :
			 equals(bytes, length, "version") ? KEY_VERSION :
							    KEY_OTHER;
	if (d->level > d->n_frames || d->error)
		return true;

	if (frame->list) {
		row = add_row(d, frame);
		return row ? take_text(d, bytes, length, (const char **)row) : goes_on(d);
	}

	for (column = frame->layout->columns + frame->layout->is_keyed; column->key; column++)
		if (equals(bytes, length, column->key))
			break;

	d->has_more |= !column->key && (d->level > 1 || d->key == KEY_OTHER);
	frame->column = column->key && d->parts & 1 << column->part ? column : NULL;
	if (d->level == 1)
		d->arena = &d->boot->arenas[column->part];
	return true;
}

static int refuse_syntax(yajl_handle parser, size_t position, Why *why)
{
	unsigned char *message = yajl_get_error(parser, false, NULL, 0);
	const char *text = (const char *)message ?: "", *colon = strstr(text, ": ");
	int r;

	text = colon ? colon + 2 : text;
	r = why_set(why, -EBADMSG, "it is not JSON or a tar file (%.*s, at byte %zu)",
		    (int)strcspn(text, ".\n"), text, position + yajl_get_bytes_consumed(parser));
	yajl_free_error(parser, message);
	return r;
}

/* A fault of the record's, as opposed to one of its text, is left in the decoder. */
static int parse(Decoder *d, yajl_handle parser, Reader text, Input *in, Why *why)
{
	uint8_t chunk[READ_SIZE];
	size_t n_pending = 0;

	if (text.left == 0)
		return why_set(why, -EBADMSG, "it is empty");

	while (text.left > 0) {
		size_t n_events = d->n_events;
		yajl_status status = yajl_parse(parser, text.data, text.left);
		int n;

		if (status != yajl_status_ok)
			return status == yajl_status_error ?
				       refuse_syntax(parser, in->position - text.left, why) :
				       0;

		/* yajl goes over an unfinished string again for each chunk. */
		n_pending = d->n_events == n_events ? n_pending + text.left : 0;
		if (n_pending > RECORD_MAX_STRING)
			return refuse_long_string(d);

		n = input_read(in, chunk, sizeof(chunk), why);
		if (n < 0)
			return n;
		text = reader_of(chunk, n);
	}

	return yajl_complete_parse(parser) == yajl_status_error ?
		       why_set(why, -EBADMSG, "it is cut short") :
		       0;
}

static int conclude(const Decoder *d, Why *why)
{
	bool is_of_values = d->error == 0 || (d->error == -EBADMSG && d->frames[0].layout);

	if (is_of_values && !d->has_format)
		return why_set(why, -EBADMSG, "it is not a boot record");
	if (is_of_values && d->version < 1)
		return why_set(why, -EBADMSG, "it has no valid version");
	if (d->has_format && d->version > JSON_VERSION)
		return why_set(why, -EPROTONOSUPPORT,
			       "its JSON is of version %" PRId64 ", and this pevctl reads up to %d",
			       d->version, JSON_VERSION);

	*why = d->why;
	return d->error ?: d->has_more;
}

int boot_read_json(Boot *boot, BootParts parts, Reader start, Input *in, Why *why)
{
	static const yajl_callbacks handlers = {
		.yajl_null = on_null,
		.yajl_boolean = on_boolean,
		.yajl_number = on_number,
		.yajl_string = on_string,
		.yajl_start_map = on_object,
		.yajl_map_key = on_key,
		.yajl_end_map = on_end,
		.yajl_start_array = on_array,
		.yajl_end_array = on_end,
	};
	Decoder d = { .boot = boot, .parts = parts, .arena = &boot->arenas[PART_SUMMARY] };
	yajl_handle parser = yajl_alloc(&handlers, NULL, &d);
	size_t n_mark = strlen(BYTE_ORDER_MARK);
	int r;

	if (!parser)
		return why_set_errno(why, -ENOMEM);

	if (start.left >= n_mark && memcmp(start.data, BYTE_ORDER_MARK, n_mark) == 0)
		reader_take(&start, n_mark);
	yajl_config(parser, yajl_dont_validate_strings, 1);
	r = parse(&d, parser, start, in, why) ?: conclude(&d, why);
	yajl_free(parser);

	/* What is wrong with the text may only be the effect of damage to its gzip. */
	return r < 0 ? input_finish(in, why) ?: r : r;
}
