/* SPDX-License-Identifier: GPL-2.0 */
#include "model/format.h"

#include <time.h>

char *format_ns(char out[AMOUNT_SIZE], uint64_t ns)
{
	if (ns >= NSEC_PER_SEC)
		snprintf(out, AMOUNT_SIZE, "%.3f s", (double)ns / 1e9);
	else if (ns >= 1000000)
		snprintf(out, AMOUNT_SIZE, "%.3f ms", (double)ns / 1e6);
	else
		snprintf(out, AMOUNT_SIZE, "%.3f us", (double)ns / 1e3);

	return out;
}

char *format_length(char out[AMOUNT_SIZE], uint64_t ns)
{
	static const struct {
		const char *name;
		uint64_t seconds;
	} units[] = { { "d", 86400 }, { "h", 3600 }, { "min", 60 }, { "s", 1 } };
	uint64_t seconds = (ns + NSEC_PER_SEC / 2) / NSEC_PER_SEC, small, ratio;
	size_t i = 0;

	if (seconds == 0)
		return format_ns(out, ns);

	while (i + 2 < ELEMENTSOF(units) && seconds < units[i].seconds)
		i++;

	small = (seconds + units[i + 1].seconds / 2) / units[i + 1].seconds;
	ratio = units[i].seconds / units[i + 1].seconds;
	if (small < ratio)
		snprintf(out, AMOUNT_SIZE, "%u %s", (unsigned int)small, units[i + 1].name);
	else if (small % ratio == 0)
		snprintf(out, AMOUNT_SIZE, "%u %s", (unsigned int)(small / ratio), units[i].name);
	else
		snprintf(out, AMOUNT_SIZE, "%u %s %u %s", (unsigned int)(small / ratio),
			 units[i].name, (unsigned int)(small % ratio), units[i + 1].name);

	return out;
}

char *format_rate(char out[AMOUNT_SIZE], double rate, bool is_ns)
{
	double value = is_ns ? 100 * rate : rate;
	int digits = value > 0 && value < 9.95;

	/* What happened at all never reads as none. */
	for (uint32_t scale = 10; digits > 0 && digits < 9 && value * scale < 0.95; scale *= 10)
		digits++;

	snprintf(out, AMOUNT_SIZE, "%.*f%s", digits, value, is_ns ? "%" : "");
	return out;
}

char *format_bytes(char out[AMOUNT_SIZE], uint64_t bytes)
{
	snprintf(out, AMOUNT_SIZE, "%.1f MiB", (double)bytes / (1 << 20));
	return out;
}

char *format_date(char out[DATE_SIZE], int64_t realtime)
{
	time_t seconds = realtime / (int64_t)NSEC_PER_SEC;
	struct tm tm;

	if (!known(realtime) || !localtime_r(&seconds, &tm) ||
	    strftime(out, DATE_SIZE, "%F %T %Z", &tm) == 0)
		snprintf(out, DATE_SIZE, "-");

	return out;
}

const char *format_unfinished(BootEnd end)
{
	if (end == END_FINISHED)
		return NULL;
	if (end == END_UNKNOWN)
		return "never recorded";
	if (end == END_DIED)
		return "died before it was recorded";

	return end == END_DEADLINE ? "unfinished at the deadline" : "recorded before it finished";
}
