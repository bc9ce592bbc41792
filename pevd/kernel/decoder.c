/* SPDX-License-Identifier: GPL-2.0 */
#include "kernel/decoder.h"

#include <event-parse.h>

#include "base/text.h"
#include "kernel/tracefs.h"

struct Decoder {
	struct tep_handle *tep;
	struct tep_event *event;
};

int decoder_new(const char *format, Decoder **out)
{
	CLEANUP(decoder_freep) Decoder *decoder = calloc(1, sizeof(*decoder));

	if (!decoder || !(decoder->tep = tep_alloc()))
		return -ENOMEM;

	/* It complains of each helper in "print fmt" that it lacks; only the fields matter here. */
	tep_set_loglevel(TEP_LOG_NONE);
	tep_set_long_size(decoder->tep, sizeof(long));
	tep_set_file_bigendian(decoder->tep, tep_is_bigendian());

	if (tep_parse_format(decoder->tep, &decoder->event, format, strlen(format), "pevd") != 0)
		return -EBADMSG;

	*out = TAKE_PTR(decoder);
	return 0;
}

int decoder_load(const PmuEvent *event, Decoder **out)
{
	CLEANUP(buffer_clear) Buffer format = {};

	return tracefs_read(event->definition, "format", &format) ?:
		       decoder_new((const char *)format.data, out);
}

Decoder *decoder_free(Decoder *decoder)
{
	if (decoder && decoder->tep)
		tep_free(decoder->tep);
	free(decoder);
	return NULL;
}

int decoder_describe(const Decoder *decoder, SamplerConfig *config)
{
	const struct tep_format_field *field = decoder->event->format.fields;
	size_t n = 0;

	config->type = decoder->event->id;
	config->first_field = field ? field->offset : 0;
	config->raw_size = sizeof(uint64_t); /* the common fields */

	for (; field; field = field->next) {
		config->raw_size = MAX(config->raw_size, field->offset + field->size);
		if (!(field->flags & TEP_FIELD_IS_DYNAMIC))
			continue;
		if (n == ELEMENTSOF(config->dynamic_fields))
			return -E2BIG;

		config->relative_fields |= !!(field->flags & TEP_FIELD_IS_RELATIVE) << n;
		config->dynamic_fields[n++] = field->offset;
	}

	return 0;
}

uint16_t decoder_find_u64(const Decoder *decoder, const char *name)
{
	const struct tep_format_field *field = tep_find_field(decoder->event, name);

	return field && field->size == sizeof(uint64_t) ? field->offset : 0;
}

/* Where a field's value is. Returns false if that is outside the record. */
static bool locate(const struct tep_format_field *format, const uint8_t *raw, size_t size,
		   Reader *out)
{
	size_t offset = format->offset, length = format->size;
	uint32_t location;

	if (offset > size || length > size - offset)
		return false;

	if (format->flags & TEP_FIELD_IS_DYNAMIC && length == sizeof(location)) {
		memcpy(&location, raw + offset, sizeof(location));
		offset = (location & 0xffff) +
			 (format->flags & TEP_FIELD_IS_RELATIVE ? offset + length : 0);
		length = location >> 16;
	}

	*out = reader_of(raw + MIN(offset, size), length);
	return offset <= size && length <= size - offset;
}

static int handle_bytes(const char *name, Reader value, bool is_string, FieldHandler handler,
			void *userdata)
{
	CLEANUP(freep)
	char *string = is_string ? strndup((const char *)value.data, value.left) : NULL;
	CLEANUP(freep) char *text = malloc(TEXT_SIZE(value.left));

	if (!text || (is_string && !string))
		return -ENOMEM;

	if (is_string)
		text_escape_into(text, string);
	else
		text_hex(text, value.data, value.left);

	return handler(&(Field){ .name = name, .kind = FIELD_TEXT, .text = text }, userdata);
}

/* libtraceevent takes any array of bytes for a string, which would end an address at a zero. */
static bool holds_text(const struct tep_format_field *format)
{
	return format->flags & TEP_FIELD_IS_STRING && strstr(format->type, "char") &&
	       !strstr(format->type, "unsigned");
}

static int handle_field(struct tep_format_field *format, const void *raw, Reader value,
			FieldHandler handler, void *userdata)
{
	Field field = { .name = format->name, .kind = FIELD_UNSIGNED };
	unsigned long long number;

	if (format->flags & (TEP_FIELD_IS_ARRAY | TEP_FIELD_IS_DYNAMIC) ||
	    tep_read_number_field(format, raw, &number) < 0)
		return handle_bytes(format->name, value, holds_text(format), handler, userdata);

	field.number = number;
	if (format->flags & TEP_FIELD_IS_SIGNED) {
		uint64_t sign = UINT64_C(1) << (8 * format->size - 1);

		field.kind = FIELD_SIGNED;
		field.number = (number ^ sign) - sign;
	}

	return handler(&field, userdata);
}

int decoder_walk(const Decoder *decoder, const void *raw, size_t size, FieldHandler handler,
		 void *userdata)
{
	struct tep_format_field *first = decoder ? decoder->event->format.fields : NULL;
	bool fits = decoder;
	Reader value;
	int r = 0;

	for (struct tep_format_field *format = first; format && fits; format = format->next)
		fits = locate(format, raw, size, &value);
	if (!fits)
		return handle_bytes("raw", reader_of(raw, size), false, handler, userdata);

	for (struct tep_format_field *format = first; format && r >= 0; format = format->next)
		if (locate(format, raw, size, &value))
			r = handle_field(format, raw, value, handler, userdata);

	return r;
}
