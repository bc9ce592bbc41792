/* SPDX-License-Identifier: GPL-2.0 */
#include "render/format.h"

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

	return end == END_DEADLINE ? "unfinished at the deadline" : "recorded before it finished";
}
