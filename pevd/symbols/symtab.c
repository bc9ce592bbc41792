/* SPDX-License-Identifier: GPL-2.0 */
#include "symbols/symtab.h"

typedef struct Symbol {
	uint64_t start, end;
	uint64_t reach; /* the highest end of this symbol and all before it */
	size_t name;
	size_t penalty; /* among aliases, the lowest wins */
} Symbol;

enum {
	PENALTY_LOCAL = 1,
	PENALTY_UNDERSCORE = 2,
	PENALTY_LAST_RESORT = 1000,
};

void symtab_clear(Symtab *t)
{
	buffer_clear(&t->symbols);
	buffer_clear(&t->names);
}

static unsigned penalty_of(const char *name, bool global)
{
	return strspn(name, "_") * PENALTY_UNDERSCORE + (global ? 0 : PENALTY_LOCAL);
}

static void add(Symtab *t, uint64_t start, uint64_t size, const char *name, unsigned penalty)
{
	Symbol symbol = { start, start + size, .name = t->names.size, .penalty = penalty };
	size_t length = strcspn(name, "@"); /* without a version, as in memcpy@@GLIBC_2.14 */

	if (symbol.end <= start || length == 0)
		return;

	buffer_put(&t->names, name, length);
	buffer_put(&t->names, "", 1);
	buffer_put(&t->symbols, &symbol, sizeof(symbol));
}

void symtab_add(Symtab *t, uint64_t start, uint64_t size, const char *name, bool global)
{
	add(t, start, size, name, penalty_of(name, global));
}

/* The linker's marks for where a section begins or ends. */
static bool is_boundary(const char *name)
{
	static const char *const names[] = { "_text",	   "_stext",	 "_etext",
					     "_sinittext", "_einittext", "__init_begin",
					     "__pi__text" };

	if (name[0] != '_')
		return false;

	for (size_t i = 0; i < ELEMENTSOF(names); i++)
		if (streq(name, names[i]))
			return true;

	return endswith(name, "_text_start") || endswith(name, "_text_end") ||
	       endswith(name, "_thunk_start") || endswith(name, "_thunk_end");
}

const char *symtab_kernel_function(const char *name)
{
	if (is_boundary(name) || name[0] == '$' || startswith(name, ".L"))
		return NULL;

	/*
	 * The padding before a function counts as the function. An interrupt at its first
	 * instruction leaves a caller frame there, one byte before.
	 */
	return startswith(name, "__pfx_") ?: startswith(name, "__cfi_") ?: name;
}

void symtab_add_kernel(Symtab *t, uint64_t start, uint64_t size, const char *name, bool global)
{
	const char *function = symtab_kernel_function(name);

	if (!function)
		return;

	/* Every module has these two aliases, which tell nothing. */
	if (function != name || streq(name, "init_module") || streq(name, "cleanup_module"))
		add(t, start, size, function, PENALTY_LAST_RESORT);
	else
		symtab_add(t, start, size, name, global);
}

/* Lookups walk backwards, so of those with one start the best comes last. */
static int compare_symbols(const void *left, const void *right, void *names)
{
	const Symbol *a = left, *b = right;
	const char *a_name = (char *)names + a->name, *b_name = (char *)names + b->name;

	if (a->start != b->start)
		return COMPARE(a->start, b->start);
	if (a->penalty != b->penalty)
		return COMPARE(b->penalty, a->penalty);

	return COMPARE(strlen(b_name), strlen(a_name)) ?: strcmp(b_name, a_name);
}

int symtab_sort(Symtab *t)
{
	Symbol *symbols = (Symbol *)t->symbols.data;
	size_t n = t->symbols.size / sizeof(Symbol);
	uint64_t reach = 0;

	if (t->symbols.error || t->names.error)
		return -ENOMEM;

	if (n > 0)
		qsort_r(symbols, n, sizeof(Symbol), compare_symbols, t->names.data);

	for (size_t i = 0; i < n; i++)
		symbols[i].reach = reach = MAX(reach, symbols[i].end);

	return 0;
}

void symtab_encode(const Symtab *t, Buffer *out)
{
	buffer_put_blob(out, t->symbols.data, t->symbols.size);
	buffer_put_blob(out, t->names.data, t->names.size);
}

int symtab_decode(Symtab *t, Reader *in)
{
	Reader symbols = reader_blob(in), names = reader_blob(in);

	buffer_put(&t->symbols, symbols.data, symbols.left);
	buffer_put(&t->names, names.data, names.left);
	if (t->symbols.error || t->names.error)
		return -ENOMEM;

	for (size_t i = 0; i < t->symbols.size / sizeof(Symbol); i++)
		if (((const Symbol *)t->symbols.data)[i].name >= names.left ||
		    names.data[names.left - 1] != '\0')
			return -EBADMSG;

	return in->error;
}

static const char *find(const Symtab *t, uint64_t address, const char *name)
{
	const Symbol *symbols = (const Symbol *)t->symbols.data;
	size_t low = 0, high = t->symbols.size / sizeof(Symbol);

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (symbols[middle].start <= address)
			low = middle + 1;
		else
			high = middle;
	}

	while (low-- > 0 && symbols[low].reach > address)
		if (symbols[low].end > address &&
		    (!name || streq(name, (const char *)t->names.data + symbols[low].name)))
			return (const char *)t->names.data + symbols[low].name;

	return NULL;
}

const char *symtab_find(const Symtab *t, uint64_t address)
{
	return find(t, address, NULL);
}

bool symtab_has(const Symtab *t, uint64_t address, const char *name)
{
	return find(t, address, name);
}
