/* SPDX-License-Identifier: GPL-2.0 */
#include "base/span.h"

#include <ctype.h>

static double unit_ns(const char *unit, size_t length)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{ "", 1 },	   { "ms", 0.001 },   { "s", 1 },    { "sec", 1 },
		{ "second", 1 },   { "seconds", 1 },  { "m", 60 },   { "min", 60 },
		{ "minute", 60 },  { "minutes", 60 }, { "h", 3600 }, { "hour", 3600 },
		{ "hours", 3600 },
	};

	for (size_t i = 0; i < ELEMENTSOF(units); i++)
		if (strlen(units[i].name) == length && strncmp(units[i].name, unit, length) == 0)
			return units[i].seconds * NSEC_PER_SEC;

	return 0;
}

int span_parse(const char *text, uint64_t *ns)
{
	double total = 0;

	do {
		char *unit;
		double number = strtod(text, &unit);
		size_t length;

		if (!isdigit(*text) || unit != text + strspn(text, "0123456789."))
			return -EINVAL;

		unit += strspn(unit, " ");
		length = strspn(unit, "abcdefghijklmnopqrstuvwxyz");
		if (unit_ns(unit, length) == 0)
			return -EINVAL;

		total += number * unit_ns(unit, length);
		text = unit + length + strspn(unit + length, " ");
	} while (*text);

	if (total < 1 || total > (double)INT64_MAX)
		return -ERANGE;

	*ns = (uint64_t)total;
	return 0;
}
