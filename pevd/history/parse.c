/* SPDX-License-Identifier: GPL-2.0 */
#include "history/parse.h"

#include "base/text.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

#define MAX_DEPTH 32
#define MAX_STRING (256 << 10)
/* json-c spends about 800 bytes on an object and 80 on a value, however short their text. */
#define MAX_OBJECTS 250000
#define MAX_VALUES 4000000

/* Returns the position of the closing quote, or at least `size`. */
static size_t skip_string(const char *text, size_t size, size_t quote)
{
	size_t i = quote + 1;

	while (i < size && text[i] != '"')
		i += text[i] == '\\' ? 2 : 1;
	return i;
}

int parse_check_limits(const char *text, size_t size, Why *why)
{
	size_t objects = 0, values = 0;

	if (size <= MIN(MAX_STRING, MAX_OBJECTS))
		return 0;

	for (size_t i = 0; i < size; i++) {
		size_t start = i;

		/* json-c takes a key in these, which could hide what follows from this count. */
		if (text[i] == '\'')
			return why_set(why, -EBADMSG, "it is not JSON (a single quote at byte %zu)",
				       i);

		objects += text[i] == '{';
		values += text[i] == ',' || text[i] == '[' || text[i] == ':';
		if (objects > MAX_OBJECTS || values > MAX_VALUES)
			return why_set(why, -EFBIG, "it has more than %d objects or %d values",
				       MAX_OBJECTS, MAX_VALUES);

		if (text[i] == '"')
			i = skip_string(text, size, i);
		if (i - start > MAX_STRING + 1)
			return why_set(why, -E2BIG, "it has a string of more than %d KiB",
				       MAX_STRING >> 10);
	}

	return 0;
}

static bool is_plain(const char *s, size_t length)
{
	for (size_t i = 0; i < length; i++)
		if ((uint8_t)s[i] < ' ' || (uint8_t)s[i] > '~')
			return false;

	return true;
}

static int tidy_string(json_object *value)
{
	const char *s = json_object_get_string(value);
	size_t length = json_object_get_string_len(value);
	CLEANUP(freep) char *text = NULL;
	char *p;

	if (is_plain(s, length))
		return 0;

	p = text = malloc(TEXT_SIZE(length));
	if (!text)
		return -ENOMEM;

	/* A JSON string can hold NULs. */
	for (const char *piece = s; piece <= s + length; piece += strlen(piece) + 1) {
		if (piece > s)
			p = stpcpy(p, "\\x00");
		p += strlen(text_escape_into(p, piece));
	}

	return json_object_set_string(value, text) ? 0 : -ENOMEM;
}

/* jq, for one, writes a large integer with an exponent. */
static int tidy_double(json_object *value, json_object **replacement)
{
	double number = json_object_get_double(value);

	if (!(number > -0x1p63 && number < 0x1p63) || number != (double)(int64_t)number)
		return 0;

	*replacement = json_object_new_int64((int64_t)number);
	return *replacement ? 0 : -ENOMEM;
}

static int escape_keys(json_object *object, json_object **replacement)
{
	CLEANUP(json_object_putp) json_object *copy = json_object_new_object();

	json_object_object_foreach(object, key, value) {
		CLEANUP(freep) char *text = text_escape(key);

		if (!copy || !text)
			return -ENOMEM;
		json_share(copy, text, value);
	}

	*replacement = TAKE_PTR(copy);
	return 0;
}

static int tidy(json_object *value, json_object **replacement);

static int tidy_object(json_object *object, json_object **replacement)
{
	bool plain = true;

	json_object_object_foreach(object, key, value) {
		json_object *better = NULL;
		int r = tidy(value, &better);

		if (r < 0)
			return r;
		if (better)
			json_set(object, key, better);
		plain = plain && is_plain(key, strlen(key));
	}

	return plain ? 0 : escape_keys(object, replacement);
}

static int tidy_array(json_object *array)
{
	for (size_t i = 0, n = json_length(array); i < n; i++) {
		json_object *better = NULL;
		int r = tidy(json_at(array, i), &better);

		if (r < 0)
			return r;
		if (better)
			json_object_array_put_idx(array, i, better);
	}

	return 0;
}

/* Sets `replacement` if the value cannot be mended in place. */
static int tidy(json_object *value, json_object **replacement)
{
	switch (json_object_get_type(value)) {
	case json_type_string:
		return tidy_string(value);
	case json_type_double:
		return tidy_double(value, replacement);
	case json_type_object:
		return tidy_object(value, replacement);
	case json_type_array:
		return tidy_array(value);
	default:
		return 0;
	}
}

static int parse(json_tokener *tokener, const char *text, size_t size, json_object **out, Why *why)
{
	enum json_tokener_error error;
	size_t end;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	errno = 0;
	*out = json_tokener_parse_ex(tokener, text, (int)size);
	error = json_tokener_get_error(tokener);
	end = json_tokener_get_parse_end(tokener);

	/* json-c has no error for this, and the user must not be told to remove a good file. */
	if (errno == ENOMEM && (error != json_tokener_success || end < size))
		return why_set_errno(why, -ENOMEM);
	if (error == json_tokener_continue)
		return why_set(why, -EBADMSG, size > 0 ? "it is cut short" : "it is empty");
	if (error != json_tokener_success || end < size)
		return why_set(why, -EBADMSG, "it is not JSON (%s at byte %zu)",
			       error ? json_tokener_error_desc(error) : "more follows", end);
	if (!json_object_is_type(*out, json_type_object))
		return why_set(why, -EBADMSG, "it is not a JSON object");

	return 0;
}

int parse_untrusted(const char *text, size_t size, json_object **out, Why *why)
{
	CLEANUP(json_object_putp) json_object *json = NULL;
	json_object *better = NULL;
	json_tokener *tokener;
	int r;

	if (size >= strlen(BYTE_ORDER_MARK) && startswith(text, BYTE_ORDER_MARK)) {
		text += strlen(BYTE_ORDER_MARK);
		size -= strlen(BYTE_ORDER_MARK);
	}

	r = parse_check_limits(text, size, why);
	if (r < 0)
		return r;

	tokener = json_tokener_new_ex(MAX_DEPTH);
	if (!tokener)
		return why_set_errno(why, -ENOMEM);

	r = parse(tokener, text, size, &json, why);
	json_tokener_free(tokener);
	if (r < 0)
		return r;

	r = tidy(json, &better);
	if (r < 0)
		return why_set_errno(why, r);

	*out = better ?: TAKE_PTR(json);
	return 0;
}
