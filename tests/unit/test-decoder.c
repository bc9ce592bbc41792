// SPDX-License-Identifier: GPL-2.0
#include "harness.h"
#include "kernel/decoder.h"
#include "kernel/record.h"

static const char format[] = "name: example\nID: 7\nformat:\n"
			     "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
			     "\n"
			     "\tfield:short adjust;\toffset:2;\tsize:2;\tsigned:1;\n"
			     "\tfield:__data_loc char[] name;\toffset:4;\tsize:4;\tsigned:0;\n"
			     "\tfield:u64 status;\toffset:8;\tsize:8;\tsigned:0;\n"
			     "\tfield:char comm[4];\toffset:16;\tsize:4;\tsigned:0;\n"
			     "\tfield:__u8 ip[4];\toffset:20;\tsize:4;\tsigned:0;\n"
			     "\n"
			     "print fmt: \"%s\", no_such_helper(REC->status)\n";

typedef struct Raw {
	int16_t type, adjust;
	uint32_t name_at;
	uint64_t status;
	char comm[4];
	uint8_t ip[4];
	char name[8];
} Raw;

static const Raw example = { 7, -1000, 4 << 16 | 24, UINT64_MAX, "full", { 10, 0, 0, 1 }, "a\nb" };

static int print_field(const Field *field, void *out)
{
	if (field->kind == FIELD_TEXT)
		buffer_printf(out, "%s=%s ", field->name, field->text);
	else if (field->kind == FIELD_SIGNED)
		buffer_printf(out, "%s=%jd ", field->name, (intmax_t)field->number);
	else
		buffer_printf(out, "%s=%jx ", field->name, (uintmax_t)field->number);
	return 0;
}

static const char *decode(const void *raw, size_t size)
{
	CLEANUP(decoder_freep) Decoder *decoder = NULL;
	static Buffer text;

	text.size = 0;
	assert_ok(decoder_new(format, &decoder));
	assert_ok(decoder_walk(decoder, raw, size, print_field, &text));
	return (const char *)text.data;
}

TEST(numbers_strings_and_byte_arrays_are_each_decoded_as_such)
{
	assert_string_equal(
		decode(&example, sizeof(example)),
		"adjust=-1000 name=a\\x0ab status=ffffffffffffffff comm=full ip=0a000001 ");
}

TEST(a_record_that_does_not_fit_its_format_is_shown_in_hex)
{
	Raw raw = example;

	assert_string_equal(decode("\x01\xab", 2), "raw=01ab ");
	raw.name_at = 9 << 16 | 24;
	assert_non_null(startswith(decode(&raw, sizeof(raw)), "raw="));
}

TEST(what_is_no_format_is_refused)
{
	Decoder *decoder = NULL;

	assert_int_equal(decoder_new("nonsense", &decoder), -EBADMSG);
}

TEST(a_tracepoints_own_fields_follow_the_longer_header_of_preempt_rt)
{
	static const uint32_t raw[] = { 1, 2, 3, 4, 5, 6, 7 };
	const Sample sample = { .raw = raw, .raw_size = sizeof(raw) };
	const PmuEvent usual = {}, rt = { .flags = PMU_EVENT_LONG_HEADER };
	ModuleLoadFields load;
	InitcallFields call;

	RECORD_FIELDS(&usual, &sample, &load);
	assert_int_equal(load.name, 4);
	RECORD_FIELDS(&rt, &sample, &load);
	assert_int_equal(load.name, 5);
	RECORD_FIELDS(&rt, &sample, &call);
	assert_int_equal(call.result, sizeof(long) == 8 ? 7 : 5);
}
