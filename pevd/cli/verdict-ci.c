/* SPDX-License-Identifier: GPL-2.0 */

/* JUnit and TAP. A regression is a failed test for each finding; any other verdict is one test. */

#include "cli/verdict.h"

static size_t count_failures(json_object *result)
{
	return streq(json_string(result, "verdict"), "regression") ?
		       json_length(json_get(result, "findings")) :
		       0;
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

void verdict_put_junit(json_object *result, Buffer *out)
{
	size_t n = count_failures(result);

	buffer_printf(
		out,
		"<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n"
		"  <testsuite name=\"pevd\" tests=\"%zu\" failures=\"%zu\" errors=\"0\" skipped=\"%d\">\n",
		MAX(n, 1), n, is_inconclusive(result));

	for (size_t i = 0; i < n; i++)
		put_failure(json_at(json_get(result, "findings"), i), out);

	if (n == 0) {
		buffer_printf(out, "    <testcase classname=\"pevd\" name=\"boot\">");
		if (is_inconclusive(result)) {
			buffer_printf(out, "<skipped message=\"");
			put_xml(json_string(result, "reason"), out);
			buffer_printf(out, "\"/>");
		}
		buffer_printf(out, "</testcase>\n");
	}

	buffer_printf(out, "    <system-out>");
	put_xml_of(verdict_put_text, result, out);
	buffer_printf(out, "</system-out>\n  </testsuite>\n</testsuites>\n");
}

/* A name with "# TODO" in it would make a failure count as none. */
static void put_description(json_object *finding, Buffer *out)
{
	CLEANUP(buffer_clear) Buffer text = {};

	verdict_put_headline(finding, &text);
	for (size_t i = 0; i < text.size; i++)
		buffer_printf(out, "%s%c", strchr("#\\", text.data[i]) ? "\\" : "", text.data[i]);
	out->error = out->error ?: text.error;
}

void verdict_put_tap(json_object *result, Buffer *out)
{
	CLEANUP(buffer_clear) Buffer text = {};
	size_t n = count_failures(result);

	buffer_printf(out, "TAP version 13\n1..%zu\n", MAX(n, 1));
	for (size_t i = 0; i < n; i++) {
		buffer_printf(out, "not ok %zu - ", i + 1);
		put_description(json_at(json_get(result, "findings"), i), out);
		buffer_printf(out, "\n");
	}
	if (n == 0)
		buffer_printf(out, "ok 1 - boot%s%s\n", is_inconclusive(result) ? " # SKIP " : "",
			      is_inconclusive(result) ? json_string(result, "reason") : "");

	verdict_put_text(result, &text);
	for (char *rest = (char *)text.data; rest && *rest;) {
		const char *line = strsep(&rest, "\n");

		buffer_printf(out, "#%s%s\n", line[0] ? " " : "", line);
	}
	out->error = out->error ?: text.error;
}
