// SPDX-License-Identifier: GPL-2.0
#include "base/span.h"
#include "cli/arguments.h"
#include "harness.h"

static uint64_t span(const char *text)
{
	uint64_t ns = 0;

	assert_ok(span_parse(text, &ns));
	return ns;
}

TEST(a_span_is_the_sum_of_its_parts)
{
	assert_int_equal(span("90"), 90 * NSEC_PER_SEC);
	assert_int_equal(span("250ms"), NSEC_PER_SEC / 4);
	assert_int_equal(span("1.5 min"), 90 * NSEC_PER_SEC);
	assert_int_equal(span("1h 30m5s"), 5405 * NSEC_PER_SEC);
}

TEST(what_is_no_span_is_refused)
{
	static const char *const texts[] = { "", "s", "-5s", "5x", "1e3", "0x10", "inf", "1.2.3s" };
	uint64_t ns;

	for (size_t i = 0; i < ELEMENTSOF(texts); i++)
		assert_int_equal(span_parse(texts[i], &ns), -EINVAL);
	assert_int_equal(span_parse("0s", &ns), -ERANGE);
	assert_int_equal(span_parse("99999999999h", &ns), -ERANGE);
}
