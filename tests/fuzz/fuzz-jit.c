/* SPDX-License-Identifier: GPL-2.0 */
/* The input is a perf-PID.map. What it names is compared with a plain reading of it, line by line. */
#include <regex.h>

#include "fuzz.h"
#include "symbols/perf-map.h"

#define MAX_LINES 64
#define HEX "(0[xX])?0*([0-9a-fA-F]{1,16})"
#define LINE "^[ \t]*" HEX "[ \t]+" HEX "([ \t]+|$)"

typedef struct Listed {
	uint64_t start, size;
	const uint8_t *name;
	size_t length;
} Listed;

static bool read_line(const uint8_t *line, size_t length, bool is_whole, Listed *out)
{
	static regex_t pattern;
	static bool is_compiled;
	CLEANUP(freep) char *text = NULL;
	regmatch_t parts[5];

	if (!is_compiled)
		require(regcomp(&pattern, LINE, REG_EXTENDED) == 0);
	is_compiled = true;

	length -= length > 0 && line[length - 1] == '\r';
	text = calloc(1, length + 1);
	require(text);
	for (size_t i = 0; i < length; i++)
		text[i] = line[i] > 0 && line[i] < 128 ? (char)line[i] : '?';
	if (regexec(&pattern, text, ELEMENTSOF(parts), parts, 0) != 0)
		return false;

	*out = (Listed){ strtoull(text + parts[2].rm_so, NULL, 16),
			 strtoull(text + parts[4].rm_so, NULL, 16), line + parts[0].rm_eo,
			 is_whole ? length - parts[0].rm_eo : 0 };
	return true;
}

static void read_lines(const uint8_t *data, size_t size, Buffer *out)
{
	size_t at = size >= 3 && memcmp(data, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;

	while (at < size) {
		const uint8_t *end = memchr(data + at, '\n', size - at);
		size_t length = end ? (size_t)(end - data) - at : size - at;
		Listed listed;

		if (read_line(data + at, length, end, &listed))
			buffer_put(out, &listed, sizeof(listed));
		at += length + 1;
	}
}

static void require_name(const char *name, const Listed *all, size_t n, uint64_t address)
{
	const Listed *last = NULL;

	for (size_t i = 0; i < n; i++)
		if (address >= all[i].start && address - all[i].start < all[i].size)
			last = &all[i];

	require(!name == (!last || last->length == 0));
	for (size_t i = 0; name && i < last->length; i++) {
		name = startswith(name,
				  last->name[i] ? (char[]){ (char)last->name[i], 0 } : "\\x00");
		require(name);
	}
	require(!name || !name[0]);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	CLEANUP(buffer_clear) Buffer lines = {}, addresses = {};
	CLEANUP(perf_map_clear) PerfMap map = {};
	const Listed *all;
	size_t n;

	read_lines(data, size, &lines);
	all = (const Listed *)lines.data;
	n = lines.size / sizeof(*all);
	require(n > 0 || may_refuse());

	buffer_put_u64(&addresses, 0);
	for (size_t i = 0; i < MIN(n, MAX_LINES); i++)
		for (uint64_t before = 0; before < 2; before++) {
			buffer_put_u64(&addresses, all[i].start - before);
			buffer_put_u64(&addresses, all[i].start + all[i].size - before);
		}

	require(perf_map_parse(&map, data, size, &addresses) == 0);
	for (Reader in = reader_of(addresses.data, addresses.size); in.left > 0;) {
		uint64_t address = reader_u64(&in);

		require_name(perf_map_name(&map, address), all, n, address);
	}

	return 0;
}
