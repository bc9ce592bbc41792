/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/kallsyms.h"

#include <fcntl.h>

#include "base/file.h"

/* Some twenty times that of a distribution's kernel. */
#define MAX_FILE_SIZE (256 << 20)

typedef struct Line {
	uint64_t address;
	const char *name, *module; /* in `text`; the module is "" for the core kernel */
	bool global;
} Line;

struct Kallsyms {
	Buffer text;
	Buffer lines; /* those about code, by address */
	Symtab core;
};

/* "ffffffffc0001000 t lo_open\t[loop]" */
static bool parse_line(char *text, Line *out)
{
	char *p;

	out->address = strtoull(text, &p, 16);
	if (out->address == 0 || p[0] != ' ' || !p[1] || p[2] != ' ')
		return false;

	/* Some architectures put _etext and its like in a data section. */
	if (!strchr("tTwW", p[1]) && !streq(p + 3, "_etext") && !streq(p + 3, "_einittext"))
		return false;

	out->global = p[1] == 'T';
	p += 3;
	out->name = strsep(&p, "\t");
	out->module = "";
	if (p && *p++ == '[')
		out->module = strsep(&p, "]");

	return true;
}

static int compare_lines(const void *a, const void *b)
{
	return COMPARE(((const Line *)a)->address, ((const Line *)b)->address);
}

static const Line *lines_of(const Kallsyms *k, size_t *n)
{
	*n = k->lines.size / sizeof(Line);
	return (const Line *)k->lines.data;
}

/* kallsyms has no sizes: a symbol ends where the next begins. */
static void add_range(const Kallsyms *k, const char *module, uint64_t start, uint64_t end,
		      uint64_t base, Symtab *out)
{
	uint64_t current = end;
	size_t n;
	const Line *lines = lines_of(k, &n);

	while (n-- > 0 && lines[n].address >= start) {
		const Line *line = &lines[n];

		if (line->address >= end || !streq(line->module, module))
			continue;

		if (line->address < current) {
			end = current;
			current = line->address;
		}
		symtab_add_kernel(out, current - base, end - current, line->name, line->global);
	}
}

static uint64_t address_of(const Kallsyms *k, const char *name)
{
	size_t n;
	const Line *lines = lines_of(k, &n);

	for (size_t i = 0; i < n; i++)
		if (!lines[i].module[0] && streq(lines[i].name, name))
			return lines[i].address;

	return 0;
}

static void add_core(Kallsyms *k, const char *first, const char *last)
{
	uint64_t start = address_of(k, first);

	if (start != 0)
		add_range(k, "", start, address_of(k, last), 0, &k->core);
}

int kallsyms_load(const char *path, Kallsyms **out)
{
	CLEANUP(kallsyms_freep) Kallsyms *k = calloc(1, sizeof(*k));
	Line line;
	int r;

	if (!k)
		return -ENOMEM;

	r = file_read_at_most(AT_FDCWD, path, MAX_FILE_SIZE, &k->text);
	if (r < 0)
		return r;

	for (char *rest = (char *)k->text.data; rest;)
		if (parse_line(strsep(&rest, "\n"), &line))
			buffer_put(&k->lines, &line, sizeof(line));
	if (k->lines.error)
		return k->lines.error;

	if (k->lines.size > 0)
		qsort(k->lines.data, k->lines.size / sizeof(Line), sizeof(Line), compare_lines);

	add_core(k, "_stext", "_etext");
	add_core(k, "_sinittext", "_einittext");
	r = symtab_sort(&k->core);
	if (r < 0)
		return r;

	*out = TAKE_PTR(k);
	return 0;
}

Kallsyms *kallsyms_free(Kallsyms *k)
{
	if (!k)
		return NULL;

	buffer_clear(&k->text);
	buffer_clear(&k->lines);
	symtab_clear(&k->core);
	free(k);
	return NULL;
}

const char *kallsyms_name(const Kallsyms *k, uint64_t address)
{
	return symtab_find(&k->core, address);
}

void kallsyms_add_module(const Kallsyms *k, const char *module, uint64_t base, uint64_t size,
			 Symtab *out)
{
	add_range(k, module, base, base + size, base, out);
}
