/* SPDX-License-Identifier: GPL-2.0 */
/* The input of flamegraph.pl: "task;outermost;leaf WEIGHT", one line for each stack. */
#include "render/profile.h"

#include <inttypes.h>

/* flamegraph.pl would take the end of "name 12" for a second weight. Returns that space. */
static const char *space_before_number(const char *name)
{
	const char *space = strrchr(name, ' ');

	return space && space[1] && !space[1 + strspn(space + 1, "0123456789.")] ? space : NULL;
}

static void put_name(const char *name, const char *space, FILE *out)
{
	if (!space && !strchr(name, ';')) {
		fputs_unlocked(name, out);
		return;
	}

	for (const char *p = name; *p; p++)
		if (*p == ';' || p == space)
			fprintf(out, "\\x%02x", *p);
		else
			putc_unlocked(*p, out);
}

int export_folded(const Selection *s, FILE *out)
{
	CLEANUP(table_clear) Table totals = TABLE_OF(Total);
	CLEANUP(buffer_clear) Buffer path = {};
	int r = selection_totals(s, &totals);

	if (r < 0)
		return r;

	for (uint32_t i = 0; i < totals.n; i++) {
		const Total *total = table_at(&totals, i);

		put_name(pool_get(&s->tasks, total->key.task), NULL, out);
		for (size_t n = selection_path(s, total->key.call, &path); n-- > 0;) {
			const Call *call = selection_call(s, ((uint32_t *)path.data)[n]);
			const char *name = pool_get(s->names, call->key.name);

			putc_unlocked(';', out);
			put_name(name, space_before_number(name), out);
		}
		fprintf(out, " %" PRIu64 "\n", total->weight);
	}

	return path.error;
}

/* Text has no control characters, so only these two need an escape. */
static void put_quoted(const char *text, FILE *out)
{
	putc_unlocked('"', out);
	for (size_t n; text[n = strcspn(text, "\"\\")]; text += n + 1)
		fprintf(out, "%.*s\\%c", (int)n, text, text[n]);
	fputs_unlocked(text, out);
	putc_unlocked('"', out);
}

int export_json(const Selection *s, FILE *out)
{
	CLEANUP(table_clear) Table totals = TABLE_OF(Total);
	CLEANUP(buffer_clear) Buffer path = {};
	int r = selection_totals(s, &totals);

	if (r < 0)
		return r;

	putc_unlocked('[', out);
	for (uint32_t i = 0; i < totals.n; i++) {
		const Total *total = table_at(&totals, i);

		fprintf(out, "%s{\"weight\":%" PRIu64 ",\"task\":", i > 0 ? "," : "",
			total->weight);
		put_quoted(pool_get(&s->tasks, total->key.task), out);
		fputs_unlocked(",\"frames\":[", out);
		for (size_t n = selection_path(s, total->key.call, &path); n-- > 0;) {
			const Call *call = selection_call(s, ((uint32_t *)path.data)[n]);

			put_quoted(pool_get(s->names, call->key.name), out);
			fputs_unlocked(n > 0 ? "," : "", out);
		}
		fputs_unlocked("]}", out);
	}
	putc_unlocked(']', out);

	return path.error;
}
