/* SPDX-License-Identifier: GPL-2.0 */
/*
 * JUnit and TAP. A regression is a failed test for each finding; any other verdict is one test. In a
 * fleet that goes for each group, but a finding that several have is still one test.
 */
#include "render/verdict.h"

/* Suspects come after them. */
static size_t count_failures(const Verdict *v)
{
	size_t n = 0;

	while (v->outcome == OUTCOME_REGRESSION && n < v->findings.n &&
	       !v->findings.items[n].is_suspect)
		n++;
	return n;
}

/* Of the groups, or else the verdict itself, the one after `last` that is a test; NULL at the end. */
static const Verdict *next_other(const Verdict *v, const Verdict *last)
{
	if (v->groups.n == 0)
		return !last && count_failures(v) == 0 ? v : NULL;

	for (const Verdict *group = last ? last + 1 : v->groups.items;
	     group < v->groups.items + v->groups.n; group++)
		if (group->outcome != OUTCOME_REGRESSION)
			return group;

	return NULL;
}

static size_t count_others(const Verdict *v, bool only_skipped)
{
	size_t n = 0;

	for (const Verdict *test = NULL; (test = next_other(v, test));)
		n += !only_skipped || test->outcome == OUTCOME_INCONCLUSIVE;
	return n;
}

/* A group's number depends on the others, so CI would not know it again by that. */
static const char *name_of(const Verdict *test)
{
	return test->kind ?: "boot";
}

typedef void Quoter(const char *text, Buffer *out);

static void put_xml(const char *text, Buffer *out)
{
	for (; *text; text++)
		if (strchr("<>&\"", *text))
			buffer_printf(out, "&#%d;", *text);
		else
			buffer_put(out, text, 1);
}

/* A name with "# TODO" in it would make a failure count as none. */
static void put_tap(const char *text, Buffer *out)
{
	for (; *text; text++)
		buffer_printf(out, "%s%c", strchr("#\\", *text) ? "\\" : "", *text);
}

/* Empties `text`. */
static void put_quoted(Quoter *quote, Buffer *text, Buffer *out)
{
	out->error = out->error ?: text->error;
	quote(text->size > 0 ? (const char *)text->data : "", out);
	buffer_clear(text);
}

static void put_failure(const Finding *f, Buffer *out)
{
	const Culprit *c = &f->culprit;
	Buffer text = {};

	buffer_printf(out, "    <testcase classname=\"pevd.%s.%s\" name=\"",
		      c->kind == OWNER_COUNT ? "boot" : phase_name(c->phase), culprit_metric(c));
	put_xml(finding_name(f), out);
	buffer_printf(out, "\">\n      <failure type=\"regression\" message=\"");
	verdict_put_headline(f, &text);
	put_quoted(put_xml, &text, out);
	buffer_printf(out, "\">");
	verdict_put_finding(f, &text);
	put_quoted(put_xml, &text, out);
	buffer_printf(out, "</failure>\n    </testcase>\n");
}

static void put_other(const Verdict *test, Buffer *out)
{
	buffer_printf(out, "    <testcase classname=\"pevd\" name=\"");
	put_xml(name_of(test), out);
	buffer_printf(out, "\">");
	if (test->outcome == OUTCOME_INCONCLUSIVE) {
		buffer_printf(out, "<skipped message=\"");
		put_xml(test->reason, out);
		buffer_printf(out, "\"/>");
	}
	buffer_printf(out, "</testcase>\n");
}

void verdict_put_junit(const Verdict *v, Buffer *out)
{
	size_t n = count_failures(v);
	Buffer text = {};

	buffer_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"  <testsuite name=\"pevd\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
		n + count_others(v, false), n, count_others(v, true));

	for (size_t i = 0; i < n; i++)
		put_failure(&v->findings.items[i], out);
	for (const Verdict *test = NULL; (test = next_other(v, test));)
		put_other(test, out);

	buffer_printf(out, "    <system-out>");
	verdict_put_text(v, &text);
	put_quoted(put_xml, &text, out);
	buffer_printf(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
}

void verdict_put_tap(const Verdict *v, Buffer *out)
{
	CLEANUP(buffer_clear) Buffer text = {};
	size_t n = count_failures(v);

	buffer_printf(out, "TAP version 13\n1..%zu\n", n + count_others(v, false));
	for (size_t i = 0; i < n; i++) {
		buffer_printf(out, "not ok %zu - ", i + 1);
		verdict_put_headline(&v->findings.items[i], &text);
		put_quoted(put_tap, &text, out);
		buffer_printf(out, "\n");
	}
	for (const Verdict *test = NULL; (test = next_other(v, test));) {
		buffer_printf(out, "ok %zu - ", ++n);
		put_tap(name_of(test), out);
		if (test->outcome == OUTCOME_INCONCLUSIVE)
			buffer_printf(out, " # SKIP %s", test->reason);
		buffer_printf(out, "\n");
	}

	verdict_put_text(v, &text);
	for (char *rest = (char *)text.data; rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		buffer_printf(out, "#%s%s\n", line[0] ? " " : "", line);
	}
	out->error = out->error ?: text.error;
}
