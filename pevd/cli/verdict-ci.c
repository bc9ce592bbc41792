/* SPDX-License-Identifier: GPL-2.0 */

/*
 * JUnit and TAP. A regression is a failed test for each finding; any other verdict is one test. In a
 * fleet that goes for each group, but a finding that several have is still one test.
 */

#include "cli/verdict.h"

static bool is_regression(json_object *result)
{
	return streq(json_string(result, "verdict"), "regression");
}

/* Suspects come after them. */
static size_t count_failures(json_object *result)
{
	json_object *findings = json_get(result, "findings");
	size_t n = 0;

	while (is_regression(result) && n < json_length(findings) &&
	       !verdict_is_suspect(json_at(findings, n)))
		n++;
	return n;
}

/* The groups, or else the result itself, that are a test each. */
static json_object *other_tests(json_object *result)
{
	json_object *groups = json_get(result, "groups"), *tests = json_object_new_array();

	if (!groups && count_failures(result) == 0)
		json_append(tests, json_object_get(result));
	for (size_t i = 0; i < json_length(groups); i++)
		if (!is_regression(json_at(groups, i)))
			json_append(tests, json_object_get(json_at(groups, i)));

	return tests;
}

/* A group's number depends on the others, so CI would not know it again by that. */
static const char *name_of(json_object *test)
{
	return json_get(test, "kind") ? json_string(test, "kind") : "boot";
}

static bool is_inconclusive(json_object *result)
{
	return streq(json_string(result, "verdict"), "inconclusive");
}

static void put_xml(const char *text, Buffer *out)
{
	for (; text && *text; text++)
		if (strchr("<>&\"", *text))
			buffer_printf(out, "&#%d;", *text);
		else
			buffer_put(out, text, 1);
}

static void put_xml_of(void (*put)(json_object *, Buffer *), json_object *value, Buffer *out)
{
	CLEANUP(buffer_clear) Buffer text = {};

	put(value, &text);
	put_xml((const char *)text.data, out);
	out->error = out->error ?: text.error;
}

static void put_failure(json_object *finding, Buffer *out)
{
	buffer_printf(out, "    <testcase classname=\"pevd.%s.%s\" name=\"",
		      json_get(finding, "phase") ? json_string(finding, "phase") : "boot",
		      json_string(finding, "metric"));
	put_xml(json_string(finding, "culprit"), out);
	buffer_printf(out, "\">\n      <failure type=\"regression\" message=\"");
	put_xml_of(verdict_put_headline, finding, out);
	buffer_printf(out, "\">");
	put_xml_of(verdict_put_finding, finding, out);
	buffer_printf(out, "</failure>\n    </testcase>\n");
}

static void put_other(json_object *test, Buffer *out)
{
	buffer_printf(out, "    <testcase classname=\"pevd\" name=\"");
	put_xml(name_of(test), out);
	buffer_printf(out, "\">");
	if (is_inconclusive(test)) {
		buffer_printf(out, "<skipped message=\"");
		put_xml(json_string(test, "reason"), out);
		buffer_printf(out, "\"/>");
	}
	buffer_printf(out, "</testcase>\n");
}

void verdict_put_junit(json_object *result, Buffer *out)
{
	CLEANUP(json_object_putp) json_object *others = other_tests(result);
	size_t n = count_failures(result), n_skipped = 0;

	for (size_t i = 0; i < json_length(others); i++)
		n_skipped += is_inconclusive(json_at(others, i));

	buffer_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"  <testsuite name=\"pevd\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%zu\">\n",
		n + json_length(others), n, n_skipped);

	for (size_t i = 0; i < n; i++)
		put_failure(json_at(json_get(result, "findings"), i), out);
	for (size_t i = 0; i < json_length(others); i++)
		put_other(json_at(others, i), out);

	buffer_printf(out, "    <system-out>");
	put_xml_of(verdict_put_text, result, out);
	buffer_printf(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
}

/* A name with "# TODO" in it would make a failure count as none. */
static void put_tap(const char *text, Buffer *out)
{
	for (; text && *text; text++)
		buffer_printf(out, "%s%c", strchr("#\\", *text) ? "\\" : "", *text);
}

static void put_description(json_object *finding, Buffer *out)
{
	CLEANUP(buffer_clear) Buffer text = {};

	verdict_put_headline(finding, &text);
	put_tap((const char *)text.data, out);
	out->error = out->error ?: text.error;
}

void verdict_put_tap(json_object *result, Buffer *out)
{
	CLEANUP(json_object_putp) json_object *others = other_tests(result);
	CLEANUP(buffer_clear) Buffer text = {};
	size_t n = count_failures(result);

	buffer_printf(out, "TAP version 13\n1..%zu\n", n + json_length(others));
	for (size_t i = 0; i < n; i++) {
		buffer_printf(out, "not ok %zu - ", i + 1);
		put_description(json_at(json_get(result, "findings"), i), out);
		buffer_printf(out, "\n");
	}
	for (size_t i = 0; i < json_length(others); i++) {
		json_object *test = json_at(others, i);

		buffer_printf(out, "ok %zu - ", n + i + 1);
		put_tap(name_of(test), out);
		if (is_inconclusive(test))
			buffer_printf(out, " # SKIP %s", json_string(test, "reason"));
		buffer_printf(out, "\n");
	}

	verdict_put_text(result, &text);
	for (char *rest = (char *)text.data; rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		buffer_printf(out, "#%s%s\n", line[0] ? " " : "", line);
	}
	out->error = out->error ?: text.error;
}
