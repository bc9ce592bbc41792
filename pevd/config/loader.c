/* SPDX-License-Identifier: GPL-2.0 */
#include "config/loader.h"

#include "base/text.h"

/* All but printable ASCII, for much else looks just like what should have been written. */
static char *escape_message(const char *message)
{
	char *text = malloc(TEXT_SIZE(strlen(message))), *end = text;

	if (!text)
		return NULL;

	for (*end = '\0'; *message; message++)
		end += strlen(text_escape_into(end, (char[]){ *message, '\0' }));

	return text;
}

void loader_problem_at(Loader *l, const char *file, unsigned int line, const char *format, ...)
{
	SettingsProblem *problem = LOADER_APPEND(l, l->settings->problems, l->settings->n_problems);
	CLEANUP(buffer_clear) Buffer message = {};
	va_list args;

	if (!problem)
		return;

	va_start(args, format);
	buffer_vprintf(&message, format, args);
	va_end(args);

	problem->file = text_escape(file);
	problem->line = line;
	problem->message = message.error ? NULL : escape_message((const char *)message.data);
	if (!problem->file || !problem->message)
		l->error = -ENOMEM;
}

int loader_check_room(Loader *l, size_t n, const char *what)
{
	if (n < LOADER_MAX_ITEMS)
		return 0;

	return loader_problem(l, "There can be no more than %d %s. Remove some.", LOADER_MAX_ITEMS,
			      what);
}

char *loader_copy(Loader *l, const char *s)
{
	char *copy = s ? strdup(s) : NULL;

	if (s && !copy)
		l->error = -ENOMEM;

	return copy;
}
