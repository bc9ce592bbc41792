// SPDX-License-Identifier: GPL-2.0
#include <getopt.h>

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

#define PARSE(args, ...) parse(args, (char *[]){ "pevctl", __VA_ARGS__, NULL })

static int parse(Arguments *args, char *const *words)
{
	/* The result points into it. */
	static char *argv[16];
	int argc = 0;

	while ((argv[argc] = words[argc]))
		argc++;

	optind = 1;
	return arguments_parse(argc, argv, args);
}

TEST(a_negative_offset_is_a_word_wherever_it_stands)
{
	Arguments args;

	assert_ok(PARSE(&args, "diff", "-12", "--limit", "3", "-0", "--json"));
	assert_string_equal(args.command, "diff");
	assert_string_equal(args.names[0], "-12");
	assert_string_equal(args.names[1], "-0");
	assert_null(args.names[2]);
	assert_int_equal(args.limit, 3);
	assert_int_equal(args.given, ARG_LIMIT | ARG_JSON);
}

TEST(a_negative_offset_can_be_the_value_of_an_option)
{
	Arguments args;

	assert_ok(PARSE(&args, "counts", "--boot", "-1"));
	assert_string_equal(args.boot, "-1");
	assert_null(args.names[0]);

	assert_ok(PARSE(&args, "-b-2", "counts"));
	assert_string_equal(args.boot, "-2");
	assert_string_equal(args.command, "counts");
}

TEST(all_that_follows_two_dashes_is_a_word)
{
	Arguments args;

	assert_ok(PARSE(&args, "blame", "--", "--json"));
	assert_string_equal(args.names[0], "--json");
	assert_int_equal(args.given, 0);
}
