/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/perf-map.h"

#include <ctype.h>
#include <fcntl.h>

#include "base/file.h"
#include "symbols/jit-copy.h"
#include "symbols/sysroot.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define NO_NAME SIZE_MAX

typedef struct Place {
	uint64_t address;
	size_t name;
	size_t next; /* leads to the first place from here on that no line has claimed */
} Place;

typedef struct Line {
	uint64_t start, size;
	Reader name; /* empty if the line is cut short */
} Line;

static int compare_places(const void *a, const void *b)
{
	return COMPARE(((const Place *)a)->address, ((const Place *)b)->address);
}

static size_t n_places(const PerfMap *m)
{
	return m->places.size / sizeof(Place);
}

static size_t first_from(const PerfMap *m, uint64_t address)
{
	size_t low = 0, high = n_places(m);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (((const Place *)m->places.data)[middle].address < address)
			low = middle + 1;
		else
			high = middle;
	}

	return low;
}

static size_t first_unclaimed(const PerfMap *m, size_t i)
{
	Place *all = (Place *)m->places.data;

	while (i < n_places(m) && all[i].next != i) {
		size_t next = all[i].next;

		all[i].next = next < n_places(m) ? all[next].next : next;
		i = all[i].next;
	}

	return i;
}

static bool skip_blanks(Reader *in)
{
	size_t before = in->left;

	while (in->left > 0 && (in->data[0] == ' ' || in->data[0] == '\t'))
		reader_take(in, 1);

	return in->left < before;
}

/* Not strtoull(), which takes a sign, and needs the text to end. */
static bool take_hex(Reader *in, uint64_t *out)
{
	size_t n = 0;

	if (in->left > 2 && in->data[0] == '0' && tolower(in->data[1]) == 'x')
		reader_take(in, 2);

	for (*out = 0; n < in->left && isxdigit(in->data[n]); n++) {
		int digit = tolower(in->data[n]);

		if (*out >> 60)
			return false;
		*out = *out << 4 | (isdigit(digit) ? digit - '0' : digit - 'a' + 10);
	}

	reader_take(in, n);
	return n > 0;
}

static bool parse_line(Reader in, Line *out)
{
	bool is_whole = in.data[in.left - 1] == '\n';

	in.left -= is_whole;
	in.left -= in.left > 0 && in.data[in.left - 1] == '\r';

	skip_blanks(&in);
	if (!take_hex(&in, &out->start) || !skip_blanks(&in) || !take_hex(&in, &out->size) ||
	    (!skip_blanks(&in) && in.left > 0))
		return false;

	out->name = is_whole ? in : (Reader){};
	return true;
}

/* A string cannot hold a NUL, so that byte is escaped here, as the others will be. */
static size_t add_name(PerfMap *m, Reader name)
{
	size_t offset = m->names.size;

	for (size_t i = 0; i < name.left; i++)
		buffer_put(&m->names, name.data[i] ? (const char *)&name.data[i] : "\\x00",
			   name.data[i] ? 1 : strlen("\\x00"));
	buffer_put(&m->names, "", 1);
	return offset;
}

static void claim(PerfMap *m, const Line *line)
{
	Place *all = (Place *)m->places.data;
	size_t name = NO_NAME;

	for (size_t i = first_unclaimed(m, first_from(m, line->start));
	     i < n_places(m) && all[i].address - line->start < line->size;
	     i = first_unclaimed(m, i)) {
		if (name == NO_NAME && line->name.left > 0)
			name = add_name(m, line->name);
		all[i].name = name;
		all[i].next = i + 1;
	}
}

static void add_places(PerfMap *m, const Buffer *addresses)
{
	size_t n = addresses->size / sizeof(uint64_t);
	Place *all = n > 0 ? buffer_extend(&m->places, n * sizeof(Place)) : NULL;

	if (!all)
		return;

	for (size_t i = 0; i < n; i++)
		all[i] = (Place){ .address = ((const uint64_t *)addresses->data)[i],
				  .name = NO_NAME };
	qsort(all, n, sizeof(*all), compare_places);
	for (size_t i = 0; i < n; i++)
		all[i].next = i;
}

int perf_map_parse(PerfMap *m, const void *text, size_t size, const Buffer *addresses)
{
	Reader in = reader_of(text, size);

	if (size >= strlen(BYTE_ORDER_MARK) &&
	    memcmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		reader_take(&in, strlen(BYTE_ORDER_MARK));

	/* From the end, so that each place is claimed once however many lines hold it. */
	add_places(m, addresses);
	while (in.left > 0) {
		const uint8_t *before = memrchr(in.data, '\n', in.left - 1);
		size_t start = before ? (size_t)(before + 1 - in.data) : 0;
		Line line;

		if (parse_line(reader_of(in.data + start, in.left - start), &line))
			claim(m, &line);
		in.left = start;
	}

	return addresses->error ?: m->places.error ?: m->names.error;
}

int perf_map_load(PerfMap *m, const char *identity, const Buffer *addresses)
{
	CLEANUP(buffer_clear) Buffer copy = {};
	char path[PATH_MAX];
	int r = file_read_at_most(AT_FDCWD, sysroot_path(path, STORE_DIR "/%s", identity),
				  sizeof(JitHeader) + JIT_MAX_MAP_BYTES, &copy);

	if (r < 0 || copy.size < sizeof(JitHeader))
		return r == -ENOMEM ? r : 0;

	return perf_map_parse(m, copy.data + sizeof(JitHeader), copy.size - sizeof(JitHeader),
			      addresses);
}

void perf_map_clear(PerfMap *m)
{
	buffer_clear(&m->places);
	buffer_clear(&m->names);
}

const char *perf_map_name(const PerfMap *m, uint64_t address)
{
	const Place *all = (const Place *)m->places.data;
	size_t i = first_from(m, address);

	if (i == n_places(m) || all[i].address != address || all[i].name == NO_NAME)
		return NULL;

	return (const char *)m->names.data + all[i].name;
}
