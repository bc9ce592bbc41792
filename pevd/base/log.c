/* SPDX-License-Identifier: GPL-2.0 */
#include "base/log.h"

#include <inttypes.h>
#include <stdarg.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include "base/progress.h"
#include "base/text.h"

static bool stderr_is_journal(void)
{
	const char *stream = getenv("JOURNAL_STREAM");
	char ours[48];
	struct stat st;

	if (!stream || fstat(STDERR_FILENO, &st) < 0)
		return false;

	snprintf(ours, sizeof(ours), "%ju:%ju", (uintmax_t)st.st_dev, (uintmax_t)st.st_ino);
	return streq(stream, ours);
}

void log_line(int priority, int error, const char *format, ...)
{
	const char *colon = error ? ": " : "", *cause = error ? strerror(abs(error)) : "";
	char raw[1024], text[TEXT_SIZE(sizeof(raw))], line[sizeof(text) + 256];
	va_list args;

	va_start(args, format);
	vsnprintf(raw, sizeof(raw), format, args);
	va_end(args);
	text_escape_into(text, raw);

	if (!stderr_is_journal()) {
		progress_print_above("%s: %s%s%s\n", program_invocation_short_name, text, colon,
				     cause);
		return;
	}

	snprintf(line, sizeof(line), "<%d>%s%s%s\n", priority, text, colon, cause);
	(void)send(STDERR_FILENO, line, strlen(line), MSG_DONTWAIT | MSG_NOSIGNAL);
}
