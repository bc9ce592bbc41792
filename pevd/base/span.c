/* SPDX-License-Identifier: GPL-2.0 */
#include "base/span.h"

#include <ctype.h>

#define BLANKS " \t"
#define YEAR_NS (365.25 * 86400e9)

static double unit_ns(const char *unit, size_t length, bool is_calendar)
{
	static const struct {
		const char *names[4];
		double ns;
		bool is_calendar;
	} units[] = {
		{ { "ns", "nsec" }, .ns = 1 },
		{ { "us", "usec", "µs", "μs" }, .ns = 1e3 },
		{ { "ms", "msec" }, .ns = 1e6 },
		{ { "s", "sec", "second", "seconds" }, .ns = 1e9 },
		{ { "m", "min", "minute", "minutes" }, .ns = 60e9 },
		{ { "h", "hr", "hour", "hours" }, .ns = 3600e9 },
		{ { "d", "day", "days" }, .ns = 86400e9 },
		{ { "w", "week", "weeks" }, .ns = 7 * 86400e9 },
		{ { "month", "months" }, YEAR_NS / 12, true },
		{ { "y", "year", "years" }, YEAR_NS, true },
	};

	if (length == 0)
		return 1e9;
	if (length == 1 && *unit == 'M')
		return YEAR_NS / 12;

	for (size_t i = 0; i < ELEMENTSOF(units); i++)
		for (size_t k = 0; k < ELEMENTSOF(units[i].names) && units[i].names[k]; k++)
			if (strlen(units[i].names[k]) == length &&
			    strncasecmp(units[i].names[k], unit, length) == 0)
				return is_calendar || !units[i].is_calendar ? units[i].ns : 0;

	return 0;
}

static int parse(const char *text, bool is_calendar, uint64_t *ns)
{
	double total = 0;

	do {
		char *unit;
		double number = strtod(text, &unit);
		size_t length = 0;

		if (!isdigit((uint8_t)text[*text == '.']) ||
		    unit != text + strspn(text, "0123456789."))
			return -EINVAL;

		unit += strspn(unit, BLANKS);
		while (isalpha((uint8_t)unit[length]) || !isascii(unit[length]))
			length++;
		if (length == 1 && *unit == 'M' && !is_calendar)
			return -ENOTUNIQ;
		/* Only the last number can do without, for "1 500ms" is not 1.5 s to everyone. */
		if (unit_ns(unit, length, is_calendar) == 0 || (length == 0 && *unit))
			return -EINVAL;

		total += number * unit_ns(unit, length, is_calendar);
		text = unit + length + strspn(unit + length, BLANKS);
	} while (*text);

	if (total >= (double)INT64_MAX)
		return -ERANGE;

	/* To the nearest, since 4.35 times 1e9 falls just short. */
	*ns = ((uint64_t)(2 * total) + 1) / 2;
	return 0;
}

int span_parse_calendar(const char *text, uint64_t *ns)
{
	return parse(text, true, ns);
}

int span_parse_or_zero(const char *text, uint64_t *ns)
{
	return parse(text, false, ns);
}

int span_parse(const char *text, uint64_t *ns)
{
	int r = span_parse_or_zero(text, ns);

	return r == 0 && *ns == 0 ? -ERANGE : r;
}
