/* SPDX-License-Identifier: GPL-2.0 */
/* The input is a settings file. It is read twice over, the second time as a drop-in. */
#include "config/parameters.h"
#include "fuzz.h"

static void require_parameters(const Settings *s)
{
	CLEANUP(buffer_clear) Buffer line = {};
	size_t n = !s->default_events + s->n_events + (s->ring_bytes > 0) + !s->waits +
		   (s->n_timed_functions > 0);
	char *rest = NULL;

	require(parameters_format(s, &line) == 0);
	require_text((const char *)line.data);
	require(!strchr((const char *)line.data, '"'));

	/* No setting can put a word of its own on the kernel's command line. */
	for (char *text = (char *)line.data, *word; (word = strtok_r(text, " ", &rest));
	     text = NULL)
		require(n-- > 0 && startswith(word, "perf_persistent"));
	require(n == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(settings_clear) Settings s = {};

	put_file("input", data, size);
	require(settings_read((const char *[]){ "input", "input", NULL }, &s) == 0);

	for (size_t i = 0; i < s.n_problems; i++) {
		require_text(s.problems[i].message);
		require(s.problems[i].message[0] && s.problems[i].line <= size);
	}

	require(s.summary_interval_ns == 0 || s.summary_interval_ns >= NSEC_PER_SEC);
	require(s.deadline_ns >= NSEC_PER_SEC && s.max_records > 0 && s.baseline_boots > 0);
	require(s.n_events <= PARAMETER_MAX_EVENTS);
	for (size_t i = 0; i < s.n_events; i++)
		require(!parameter_source_fault(s.events[i].source) &&
			!parameter_event_fault(&s.events[i]));
	for (size_t i = 0; i < s.n_budgets; i++)
		require(s.budgets[i].pattern[0] && s.budgets[i].limit <= INT64_MAX);

	require_parameters(&s);
	return 0;
}
