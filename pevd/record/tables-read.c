/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A check reads a hundred records, so this is written for speed: strings stay where they are, and a
 * table's rows are allocated at once. The functions take the position of what they read, and return
 * the position after it, or NULL if it is malformed. The NULs after the text stop them all.
 */
#include "record/tables.h"

#include <endian.h>
#include <inttypes.h>

#include "base/text.h"

#define MAX_DIGITS 19
#define MAX_ROW_SIZE 256
#define EACH_BYTE(value) (UINT64_C(0x0101010101010101) * (value))

typedef struct Parser {
	Arena *arena;
	const char *end;
	size_t line;
} Parser;

static inline bool ends_cell(char c)
{
	return c == '\t' || c == '\n';
}

static char *skip_cell(char *at)
{
	return at + strcspn(at, "\t\n");
}

static char *skip_line(char *at)
{
	at = strchr(at, '\n');
	return at ? at + 1 : NULL;
}

static ALWAYS_INLINE uint64_t word_at(const char *at)
{
	uint64_t word;

	memcpy(&word, at, sizeof(word));
	return le64toh(word);
}

/* Each byte is a digit's value, the most significant first. Neighbours are joined in three steps. */
static ALWAYS_INLINE uint64_t value_of_eight(uint64_t digits)
{
	digits = (digits * (10 << 8 | 1)) >> 8 & UINT64_C(0x00ff00ff00ff00ff);
	digits = (digits * (100 << 16 | 1)) >> 16 & UINT64_C(0x0000ffff0000ffff);
	return (digits * (UINT64_C(10000) << 32 | 1)) >> 32;
}

static ALWAYS_INLINE char *read_unsigned(char *at, int64_t *out)
{
	uint64_t digits = word_at(at) ^ EACH_BYTE('0'), number;
	uint64_t others = (digits | (digits + EACH_BYTE(0x80 - 10))) & EACH_BYTE(0x80);
	char *start = at;

	if (others & 0x80)
		return NULL;
	if (others) {
		unsigned int n = __builtin_ctzll(others) / 8;

		*out = n == 1 ? (uint8_t)digits : (int64_t)value_of_eight(digits << (64 - 8 * n));
		return at + n;
	}

	number = value_of_eight(digits);
	for (at += sizeof(digits); (digits = (uint8_t)*at - (uint64_t)'0') < 10; at++)
		number = 10 * number + digits;

	*out = (int64_t)number;
	return at - start > MAX_DIGITS || number > INT64_MAX ? NULL : at;
}

static ALWAYS_INLINE char *read_digits(char *at, int64_t *out)
{
	if (*at != '-')
		return read_unsigned(at, out);

	at = read_unsigned(at + 1, out);
	if (at)
		*out = -*out;
	return at;
}

static ALWAYS_INLINE char *read_number(char *at, const Column *column, void *value)
{
	int64_t number;

	at = read_digits(at, &number);
	if (!at || number < column->min || number > column->max)
		return NULL;

	column_set_number(column, value, number);
	return at;
}

/* To the first byte that is not printable ASCII. */
static ALWAYS_INLINE char *skip_plain(char *at)
{
	for (uint64_t word, others;; at += sizeof(word)) {
		word = word_at(at);
		others = (word | (word - EACH_BYTE(' ')) | (word + EACH_BYTE(1))) & EACH_BYTE(0x80);
		if (others)
			return at + __builtin_ctzll(others) / 8;
	}
}

static char *skip_text(char *at)
{
	char *end = skip_cell(at), ending = *end;
	bool is_text;

	*end = '\0';
	is_text = text_is_escaped(at);
	*end = ending;
	return is_text ? end : NULL;
}

/* The caller ends the string, once it has seen what follows. */
static ALWAYS_INLINE char *read_text(char *at, const char **out)
{
	char *end = skip_plain(at);

	if (!ends_cell(*end))
		end = skip_text(end);

	*out = at;
	return end && end - at <= RECORD_MAX_STRING ? end : NULL;
}

static ALWAYS_INLINE char *read_word(char *at, const char *word)
{
	for (; *word; word++)
		if (*at++ != *word)
			return NULL;

	return at;
}

static ALWAYS_INLINE char *read_choice(char *at, const Column *column, void *value)
{
	for (int64_t i = column->min; i <= column->max; i++) {
		char *end = read_word(at, column->choices[i]);

		if (end) {
			column_set_number(column, value, i);
			return end;
		}
	}

	return NULL;
}

static char *read_id(char *at, const char **out)
{
	*out = at;
	return strspn(at, "0123456789abcdef") == BOOT_ID_SIZE - 1 ? at + BOOT_ID_SIZE - 1 : NULL;
}

static char *read_scalar(char *at, Scalar *out)
{
	char *end = read_text(at, &out->text), ending;

	if (!end)
		return NULL;

	out->is_number = *at != '"';
	if (!out->is_number) {
		if (end - at < 2 || end[-1] != '"')
			return NULL;
		out->text++;
		end[-1] = '\0';
		return end;
	}

	ending = *end;
	*end = '\0';
	at = is_decimal(at) ? end : NULL;
	*end = ending;
	return at;
}

static char *read_tuple(char *at, const Layout *layout, char *row)
{
	for (const Column *column = layout->columns; at && column->key; column++) {
		if (*at++ != (column == layout->columns ? '[' : ','))
			return NULL;
		at = read_number(at, column, row + column->offset);
	}

	return at ? read_word(at, "]") : NULL;
}

static char *read_pair(char *at, const Layout *layout, char *row)
{
	at = read_text(at, (const char **)(row + layout->columns[0].offset));
	if (!at || *at != '\t')
		return NULL;

	*at++ = '\0';
	return read_scalar(at, (Scalar *)(row + layout->columns[1].offset));
}

/* A summary has three for each event. */
static char *read_counts(Parser *p, char *at, const Column *column, Rows *rows)
{
	size_t n = at[0] == '[' && at[1] != ']';
	int64_t *numbers;

	for (const char *c = at; (uint8_t)*c > '\n'; c++)
		n += *c == ',';
	numbers = n <= (size_t)column->max && p->arena->size <= RECORD_MAX_MEMORY ?
			  arena_take_numbers(p->arena, n) :
			  NULL;
	if (!numbers || *at++ != '[')
		return NULL;

	*rows = (Rows){ (char *)numbers, n };
	for (size_t i = 0; at && i < n; i++)
		at = i == 0 || *at++ == ',' ?
			     read_number(at, column->layout->columns, &numbers[i]) :
			     NULL;

	return at && *at == ']' ? at + 1 : NULL;
}

static char *read_list(Parser *p, char *at, const Column *column, Rows *rows)
{
	const Layout *layout = column->layout;
	char separator = layout->is_keyed ? '\t' : ',';

	*rows = (Rows){ arena_reserve(p->arena, NULL, 2, layout->size), 0 };
	if (!rows->items || (!layout->is_keyed && *at++ != '['))
		return NULL;

	for (bool goes_on = *at != (layout->is_keyed ? '\n' : ']'); goes_on;) {
		char *row = rows_add(p->arena, rows, layout);

		if (!row || rows->n > (size_t)column->max || p->arena->size > RECORD_MAX_MEMORY)
			return NULL;

		at = layout->is_keyed ? read_pair(at, layout, row) : read_tuple(at, layout, row);
		goes_on = at && *at == separator;
		if (goes_on)
			*at++ = '\0';
	}

	return at && !layout->is_keyed ? read_word(at, "]") : at;
}

static char *read_other(Parser *p, char *at, const Column *column, void *value)
{
	if (column->type == COLUMN_ID)
		return read_id(at, value);
	if (column->type == COLUMN_LIST)
		return (column->layout->form == FORM_VALUE && !column->layout->is_keyed ?
				read_counts :
				read_list)(p, at, column, value);

	*(bool *)value = true;
	return column->layout && column->layout->form == FORM_TUPLE ?
		       read_tuple(at, column->layout, value) :
		       read_word(at, "true");
}

/* A leaf without a column is one of a later version's. */
static ALWAYS_INLINE char *read_cell(Parser *p, char *at, const Leaf *leaf, char *row)
{
	const Column *column = leaf->column;

	if (!column)
		return skip_cell(at);
	if (column->type == COLUMN_NUMBER && *at > '\n')
		return read_number(at, column, row + leaf->offset);
	if (ends_cell(*at) && column->presence != REQUIRED &&
	    !(*at == '\t' && column->layout && column->layout->is_keyed))
		return at;
	if (column->type == COLUMN_TEXT)
		return read_text(at, (const char **)(row + leaf->offset));
	if (column->type == COLUMN_CHOICE)
		return read_choice(at, column, row + leaf->offset);

	return column->type == COLUMN_NUMBER ? NULL : read_other(p, at, column, row + leaf->offset);
}

/* It may end after `n_needed` cells. */
static ALWAYS_INLINE char *read_row(Parser *p, char *at, const Leaf *leaves, size_t n,
				    size_t n_needed, char *row)
{
	for (const Leaf *leaf = leaves; leaf < leaves + n; leaf++) {
		char ending;

		at = read_cell(p, at, leaf, row);
		if (!at)
			return NULL;

		ending = *at;
		*at++ = '\0';
		if (ending != '\t')
			return ending == '\n' && leaf + 1 >= leaves + n_needed ? at : NULL;
	}

	return NULL;
}

/* They come in the layout's order, so the search begins after the last one found. */
typedef struct Leaves {
	Leaf items[MAX_LEAVES];
	size_t n, next;
	uint64_t seen;
} Leaves;

/* It reads the name, and gives a zeroed leaf for one that is unknown or has come before. */
static Leaf find_leaf(Leaves *leaves, char **at)
{
	for (size_t k = 0; k < leaves->n; k++) {
		size_t i = (leaves->next + k) % leaves->n;
		const Leaf *leaf = &leaves->items[i];
		char *end = leaf->object ? read_word(*at, leaf->object) : *at;

		end = end && leaf->object ? read_word(end, ".") : end;
		end = end ? read_word(end, leaf->column->key) : NULL;
		if (!end || !ends_cell(*end) || leaves->seen & UINT64_C(1) << i)
			continue;

		leaves->next = i + 1;
		leaves->seen |= UINT64_C(1) << i;
		*at = end;
		return *leaf;
	}

	*at = skip_cell(*at);
	return (Leaf){};
}

static bool lacks_any(const Leaves *leaves)
{
	for (size_t i = 0; i < leaves->n; i++)
		if (leaves->items[i].column->presence == REQUIRED &&
		    !(leaves->seen & UINT64_C(1) << i))
			return true;

	return false;
}

static char *read_rows(Parser *p, char *at, const Layout *layout, size_t n_rows, Rows *rows)
{
	_Alignas(int64_t) char blank[MAX_ROW_SIZE];
	Leaf header[MAX_LEAVES];
	size_t n = 0, n_needed = 0;
	Leaves leaves;

	leaves.n = layout_leaves(layout, 0, leaves.items);
	leaves.next = leaves.seen = 0;
	do {
		header[n] = find_leaf(&leaves, &at);
		if (header[n].column && header[n].column->presence == REQUIRED)
			n_needed = n + 1;
	} while (++n < MAX_LEAVES && *at == '\t' && *++at);
	if (*at++ != '\n' || lacks_any(&leaves) || n_rows * layout->size > RECORD_MAX_MEMORY)
		return NULL;

	*rows = (Rows){ arena_reserve(p->arena, NULL, n_rows, layout->size), 0 };
	if (!rows->items)
		return NULL;

	row_init(layout, blank);
	for (char *row = rows->items; at && n_rows-- > 0; row += layout->size) {
		p->line++;
		at = read_row(p, at, header, n, n_needed, memcpy(row, blank, layout->size));
		rows->n += !!at;
	}

	return at;
}

/* From the end of its title: the number of its rows, the names of its columns, and the rows. */
static char *read_table(Parser *p, char *at, const Leaf *title, Boot *boot)
{
	int64_t n = 0;

	at = *at == '\t' ? read_digits(at + 1, &n) : NULL;
	if (!at || *at++ != '\n' || n < 0 || n > p->end - at)
		return NULL;

	p->line++;
	if (!title->column) {
		for (p->line += n; at && n >= 0; n--)
			at = skip_line(at);
		return at;
	}
	if (title->column->type != COLUMN_LIST || n > title->column->max)
		return NULL;

	return read_rows(p, at, title->column->layout, n, (Rows *)((char *)boot + title->offset));
}

/* The summary begins with lines of a key and a value. */
static char *read_values(Parser *p, char *at, Leaves *leaves, Boot *boot)
{
	while (at && *at && *at != '\n') {
		Leaf leaf = find_leaf(leaves, &at);

		p->line++;
		if (*at++ != '\t' || (leaf.column && leaf.column->type == COLUMN_LIST))
			return NULL;

		/* What is not known has no line, so this string is known to be empty. */
		if (*at == '\n' && leaf.column && leaf.column->type == COLUMN_TEXT)
			*(const char **)((char *)boot + leaf.offset) = "";
		at = leaf.column ? read_row(p, at, &leaf, 1, 1, (char *)boot) : skip_line(at);
	}

	return at;
}

static int read_version(char **at, Why *why)
{
	int64_t version = 0;

	*at = read_word(*at, "format\t" RECORD_FORMAT "\nversion\t");
	if (!*at)
		return why_set(why, -EBADMSG, "it is not a boot record");

	*at = read_digits(*at, &version);
	if (version > TABLES_VERSION)
		return why_set(why, -EPROTONOSUPPORT,
			       "it is of version %" PRId64 ", and this pevctl reads up to %d",
			       version, TABLES_VERSION);

	*at = version == TABLES_VERSION ? read_word(*at, "\n") : NULL;
	return *at ? 0 : why_set(why, -EBADMSG, "it has no valid version");
}

int tables_read(Boot *boot, BootPart part, char *text, size_t size, Why *why)
{
	Parser p = { .arena = &boot->arenas[part], .end = text + size };
	char *at = text;
	Leaves leaves;

	leaves.n = layout_leaves(&boot_layout, part, leaves.items);
	leaves.next = leaves.seen = 0;
	if (part == PART_SUMMARY) {
		int r = read_version(&at, why);

		if (r < 0)
			return r;
		p.line = 2;
		at = read_values(&p, at, &leaves, boot);
	}

	while (at && at < p.end) {
		Leaf title;

		p.line += 1 + (*at == '\n');
		at += *at == '\n';
		title = find_leaf(&leaves, &at);
		at = read_table(&p, at, &title, boot);
	}

	if (p.arena->error)
		return why_set_errno(why, p.arena->error);
	if (!at)
		return why_set(why, -EBADMSG, "line %zu of its %s is malformed, or past a limit",
			       p.line, part_names[part]);
	if (lacks_any(&leaves))
		return why_set(why, -EBADMSG, "its %s lacks a value that every record has",
			       part_names[part]);

	return 0;
}
