/* SPDX-License-Identifier: GPL-2.0 */
#include "config/value.h"

#include <ctype.h>
#include <inttypes.h>
#include <limits.h>
#include <locale.h>
#include <wchar.h>
#include <wctype.h>

#include "base/span.h"

#define DIGITS "0123456789"
#define MAX_EVENT_NAME 48

static char *trim(char *text)
{
	size_t length = strlen(text);

	while (length > 0 && strchr(BLANKS, text[length - 1]))
		text[--length] = '\0';

	return text + strspn(text, BLANKS);
}

char *value_unquote(char *text)
{
	char *end;

	text = trim(text);
	end = *text == '"' || *text == '\'' ? strchr(text + 1, *text) : NULL;
	if (!end || end[1])
		return text;

	*end = '\0';
	return trim(text + 1);
}

char *value_take_word(char **text)
{
	char *word = *text + strspn(*text, BLANKS), *rest = word + strcspn(word, BLANKS);

	if (*rest)
		*rest++ = '\0';

	*text = value_unquote(rest);
	return value_unquote(word);
}

char *value_lower(char *text)
{
	for (char *p = text; *p; p++)
		*p = (char)tolower((uint8_t)*p);

	return text;
}

int value_truth(const char *text)
{
	static const char *const words[] = {
		"no", "yes", "false", "true", "off", "on", "0", "1", "n", "y",
	};

	for (size_t i = 0; i < ELEMENTSOF(words); i++)
		if (strcasecmp(text, words[i]) == 0)
			return (int)(i % 2);

	return -EINVAL;
}

int value_boolean(Loader *l, const char *text, bool *out)
{
	int truth = value_truth(text);

	if (truth < 0)
		return loader_problem(l, "%s= takes yes or no, not \"%.80s\".", l->key, text);

	*out = truth;
	return 0;
}

int value_number(Loader *l, const char *text, uint64_t min, uint64_t max, uint64_t *out)
{
	uint64_t number;

	if (!*text || text[strspn(text, DIGITS)])
		return loader_problem(l, "%s= takes a whole number in digits alone, not \"%.80s\".",
				      l->key, text);

	errno = 0;
	number = strtoull(text, NULL, 10);
	if (errno != 0 || number < min || number > max)
		return loader_problem(l,
				      "%s= takes a number from %" PRIu64 " to %" PRIu64
				      ", not %.80s.",
				      l->key, min, max, text);

	*out = number;
	return 0;
}

/* 0 if it is none. */
static uint64_t size_unit(const char *unit)
{
	static const char prefixes[] = "kmgt";
	const char *prefix = *unit ? strchr(prefixes, tolower((uint8_t)*unit)) : NULL;

	if (!prefix)
		return !*unit || strcasecmp(unit, "B") == 0;
	if (unit[1] && strcasecmp(unit + 1, "B") != 0 && strcasecmp(unit + 1, "iB") != 0)
		return 0;

	return UINT64_C(1) << 10 * (prefix - prefixes + 1);
}

int value_size(Loader *l, const char *text, uint64_t min, uint64_t max, uint64_t *out)
{
	char *end;
	double bytes = strtod(text, &end);
	uint64_t unit = size_unit(end + strspn(end, BLANKS));

	if (!isdigit((uint8_t)*text) || end != text + strspn(text, DIGITS ".") || unit == 0 ||
	    (unit == 1 && strchr(text, '.')))
		return loader_problem(l, "%s= takes a size such as 512K or 1.5M, not \"%.80s\".",
				      l->key, text);

	bytes *= (double)unit;
	if (bytes < (double)min || bytes > (double)max)
		return loader_problem(
			l, "%s= takes a size from %" PRIu64 "K to %" PRIu64 "M, not %.80s%s.",
			l->key, min >> 10, max >> 20, text, unit == 1 ? " bytes" : "");

	*out = (uint64_t)bytes;
	return 0;
}

int value_span(Loader *l, const char *text, uint64_t *ns)
{
	int r = span_parse_or_zero(text, ns);

	if (r == -ENOTUNIQ)
		return loader_problem(l, "%s=: \"%.80s\" could be minutes or months. Write min.",
				      l->key, text);
	if (r == -ERANGE)
		return loader_problem(l, "%s=: \"%.80s\" is too long a time.", l->key, text);
	if (r < 0)
		return loader_problem(
			l, "%s= takes a time such as 200ms, 1.5s or 1h 30min, not \"%.80s\".",
			l->key, text);

	return 0;
}

int value_check_event_name(Loader *l, const char *name)
{
	size_t length = strspn(name, "abcdefghijklmnopqrstuvwxyz_" DIGITS);

	if (name[length] || length > MAX_EVENT_NAME || !islower((uint8_t)name[0]))
		return loader_problem(
			l,
			"\"%.80s\" cannot be an event's name. That is a letter, then up "
			"to 47 letters, digits and \"_\".",
			name);

	return 0;
}

static bool is_ascii_or_letters(const char *text)
{
	mbstate_t state = {};
	wchar_t c;

	for (size_t n; (n = mbrtowc(&c, text, MB_LEN_MAX, &state)) != 0; text += n)
		if (n > MB_LEN_MAX ||
		    !(n == 1 ? iswgraph(c) : iswalnum(c) || iswctype(c, wctype("combining"))))
			return false;

	return true;
}

/* A name is taken as it stands, so any sign that strayed into it would make it another. */
int value_check_name(Loader *l, const char *name)
{
	bool is_good = is_ascii_or_letters(name);
	locale_t utf8 = is_good ? NULL : newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);

	if (utf8) {
		locale_t usual = uselocale(utf8);

		is_good = is_ascii_or_letters(name);
		uselocale(usual);
		freelocale(utf8);
	}

	/* An initramfs has no locales, and checks no budgets. */
	if (is_good || !utf8)
		return 0;

	return loader_problem(l, "%s=: \"%.80s\" may have only letters, digits and ASCII's signs.",
			      l->key, name);
}

/* Anything else matches no function, or would break the kernel's command line apart. */
int value_check_function_glob(Loader *l, const char *glob)
{
	const char *p = glob;

	while (*p && (isalnum((uint8_t)*p) || strchr("_.*?[]-!", *p)))
		p++;

	if (*p || !*glob || *glob == '!')
		return loader_problem(l,
				      "%s= takes a function's name or a glob such as acpi_*, not "
				      "\"%.80s\".",
				      l->key, glob);

	return 0;
}
