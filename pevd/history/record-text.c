/* SPDX-License-Identifier: GPL-2.0 */
#include "history/record-text.h"

#include "base/log.h"
#include "history/gzip.h"
#include "history/parse.h"
#include "history/record-format.h"

#define JSON_FLAGS (JSON_C_TO_STRING_PLAIN | JSON_C_TO_STRING_NOSLASHESCAPE)

/* What each line but the first begins with. */
static const struct {
	const char *key, *opening, *empty;
} lines[] = {
	[BOOT_RECORD_OWNERS] = { "initcalls", ",\n\"initcalls\":", "[]" },
	[BOOT_RECORD_ALL] = { "functions", ",\n\"functions\":", "{}" },
};

/* The comma that ends the line of `part`, or NULL if the text is not laid out as pevd does it. */
static char *find_end(const Buffer *text, BootRecordPart part)
{
	char *p = (char *)text->data, *end = p + text->size, *found = NULL;

	for (BootRecordPart next = BOOT_RECORD_OWNERS; next <= BOOT_RECORD_ALL; next++) {
		const char *opening = lines[next].opening;
		char *newline = memchr(p, '\n', end - p);

		if (!newline || newline == p || (size_t)(end - newline) < strlen(opening) ||
		    memcmp(newline - 1, opening, strlen(opening)) != 0)
			return NULL;
		if (next == part + 1)
			found = newline - 1;
		p = newline + 1;
	}

	return memchr(p, '\n', end - p - 1) ? NULL : found;
}

static int parse_and_check(const char *text, size_t size, BootRecordPart part, json_object **out,
			   Why *why)
{
	CLEANUP(json_object_putp) json_object *json = NULL;
	int r = parse_untrusted(text, size, &json, why) ?: record_format_check(json, part, why);

	if (r < 0)
		return r;

	record_text_trim(json, part);
	*out = TAKE_PTR(json);
	return 0;
}

int record_text_parse(Buffer *text, bool is_whole, BootRecordPart part, json_object **out, Why *why)
{
	char *start = (char *)text->data, *comma = is_whole ? find_end(text, part) : NULL;

	if (comma) {
		int r;

		*comma = '}';
		r = parse_and_check(start, comma + 1 - start, part, out, why);
		*comma = ',';

		/* Otherwise the layout may only look like pevd's, and the whole decides. */
		if (r == 0)
			return 0;
	}

	return parse_and_check(start, text->size, part, out, why);
}

void record_text_trim(json_object *json, BootRecordPart part)
{
	json_object_object_foreach(json, key, value) {
		(void)value;
		if (record_format_part(key) > part)
			json_object_object_del(json, key);
	}
}

/* The members of one part, without braces, and but for the one that opens its line. */
static void put_members(Buffer *out, json_object *json, BootRecordPart part)
{
	CLEANUP(json_object_putp) json_object *members = json_object_new_object();
	const char *text;
	size_t length;

	json_object_object_foreach(json, key, value)
		if (members && record_format_part(key) == part &&
		    !(lines[part].key && streq(key, lines[part].key)))
			json_set(members, key, json_object_get(value));

	text = members ? json_object_to_json_string_length(members, JSON_FLAGS, &length) : NULL;
	if (!text) {
		out->error = -ENOMEM;
	} else if (length > strlen("{}")) {
		buffer_put(out, ",", part != BOOT_RECORD_HEAD);
		buffer_put(out, text + 1, length - 2);
	}
}

static int put_record(Buffer *out, json_object *json)
{
	buffer_printf(out, "{");
	put_members(out, json, BOOT_RECORD_HEAD);

	for (BootRecordPart part = BOOT_RECORD_OWNERS; part <= BOOT_RECORD_ALL; part++) {
		json_object *first = json_get(json, lines[part].key);
		const char *text = first ? json_object_to_json_string_ext(first, JSON_FLAGS) :
					   lines[part].empty;

		if (!text)
			return -ENOMEM;

		buffer_printf(out, "%s%s", lines[part].opening, text);
		put_members(out, json, part);
	}

	buffer_printf(out, "}\n");
	return out->error;
}

int record_text_pack(json_object *json, Buffer *out)
{
	CLEANUP(buffer_clear) Buffer text = {};
	Why why;
	int r;

	if (put_record(&text, json) < 0)
		return log_error(-ENOMEM, "Out of memory.");

	/* Or else records that nothing reads would push the good ones out of the history. */
	if (text.size > RECORD_MAX_SIZE)
		r = why_set(&why, -EFBIG, "it holds more than %d MiB", RECORD_MAX_SIZE >> 20);
	else
		r = parse_check_limits((const char *)text.data, text.size, &why) ?:
			    record_format_check(json, BOOT_RECORD_ALL, &why);
	if (r < 0)
		return log_error(r, "The record is not written, as it would not read back: %s.",
				 why.text);

	return gzip_pack(&text, out) < 0 ? log_error(-ENOMEM, "Out of memory.") : 0;
}
