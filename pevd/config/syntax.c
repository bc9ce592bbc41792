/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From a file's text to sections, keys and values. inih takes assignments and comments apart. It
 * is fed line by line, because it does not tell its handler the line's number, cuts a heading at
 * 49 bytes, and says nothing of a section without keys. So headings are picked off on the way in.
 */
#include <ini.h>

#include "config/loader.h"
#include "config/value.h"

#define MAX_LINE 4096
#define MAX_KEYS 16
/* Of one file. Each becomes a line in the journal, at every start. */
#define MAX_PROBLEMS 100
#define BOM "\xef\xbb\xbf"
#define NO_BREAK_SPACE "\xc2\xa0"

static const Section *const sections[] = {
	&daemon_section, &history_section, &check_section,
	&budget_section, &kernel_section,  &event_section,
};

/* The last one to a key, in this file or in this [Event NAME]. */
typedef struct Assignment {
	char *value;
	unsigned int line;
} Assignment;

typedef struct Parser {
	Loader *l;
	const char *rest;
	const Section *section; /* NULL before the first heading, and after a bad one */
	bool had_heading;
	size_t n_problems; /* before this file */
	Assignment *assignments; /* the section's row of the next */
	Assignment all_assignments[ELEMENTSOF(sections)][MAX_KEYS];
} Parser;

static void forget(Assignment assignments[MAX_KEYS])
{
	for (size_t i = 0; i < MAX_KEYS; i++)
		free(TAKE_PTR(assignments[i].value));
}

static void end_section(Parser *p)
{
	if (p->section && p->section->end) {
		p->section->end(p->l);
		forget(p->assignments);
	}
	p->section = NULL;
}

static int begin_section(Parser *p, char *heading)
{
	char *end = strchr(heading, ']'), *word, *name;
	const char *after;

	end_section(p);
	p->had_heading = true;

	if (!end)
		return loader_problem(p->l, "The heading lacks its \"]\".");
	after = end + 1 + strspn(end + 1, BLANKS);
	if (*after && !strchr("#;", *after))
		return loader_problem(p->l, "\"%.80s\" must go on a line of its own.", after);

	*end = '\0';
	name = value_unquote(heading + 1);
	word = value_take_word(&name);

	for (size_t i = 0; i < ELEMENTSOF(sections); i++) {
		if (strcasecmp(word, sections[i]->name) != 0)
			continue;
		if (!sections[i]->begin && *name)
			return loader_problem(p->l, "[%s] takes no name.", sections[i]->name);
		if (sections[i]->begin && sections[i]->begin(p->l, name) < 0)
			return -EINVAL;

		p->section = sections[i];
		p->assignments = p->all_assignments[i];
		return 0;
	}

	return loader_problem(
		p->l,
		"There is no section [%.80s]. There are [Daemon], [History], [Check], "
		"[Budget], [Kernel] and [Event NAME].",
		word);
}

static const Key *find_key(const Section *section, const char *name)
{
	for (const Key *key = section->keys; key->name; key++)
		if (strcasecmp(key->name, name) == 0)
			return key;

	return NULL;
}

static int misplaced_key(Parser *p, const char *name)
{
	CLEANUP(buffer_clear) Buffer known = {};

	for (size_t i = 0; i < ELEMENTSOF(sections); i++)
		if (find_key(sections[i], name))
			return loader_problem(p->l, "%s= belongs under [%s%s].", name,
					      sections[i]->name, sections[i]->begin ? " NAME" : "");

	if (!p->section)
		return loader_problem(p->l, "There is no setting %.80s=, and no section yet.",
				      name);

	for (const Key *key = p->section->keys; key->name; key++)
		buffer_printf(&known, " %s=", key->name);

	return loader_problem(p->l, "[%s] has no %.80s=. It has%s.", p->section->name, name,
			      known.error ? " others" : (const char *)known.data);
}

static int assign(Parser *p, const Key *key, char *value)
{
	Assignment *last = &p->assignments[key - p->section->keys];
	CLEANUP(freep) char *text = loader_copy(p->l, value);
	int r;

	p->l->key = key->name;
	if (*value && value[strlen(value) - 1] == '\\')
		return loader_problem(p->l, "A line cannot be continued with \"\\\". %s",
				      key->repeats ? "Repeat the key." : "Join the two.");

	r = key->set(p->l, value);
	if (r < 0 || key->repeats || !text)
		return r;

	if (last->value && *last->value && strcasecmp(last->value, text) != 0)
		r = loader_problem(p->l,
				   "%s= is \"%.80s\" here, but \"%.80s\" on line %u. Remove one.",
				   key->name, text, last->value, last->line);

	free(last->value);
	*last = (Assignment){ TAKE_PTR(text), p->l->line };
	return r;
}

/* It never fails, for inih would only keep the first failure's line. */
static int on_assignment(void *userdata, const char *section, const char *name, const char *value)
{
	Parser *p = userdata;
	char name_copy[MAX_LINE], value_copy[MAX_LINE];
	const Key *key;

	/* The bad heading has been reported. */
	if (!p->section && p->had_heading)
		return true;

	snprintf(name_copy, sizeof(name_copy), "%s", name);
	snprintf(value_copy, sizeof(value_copy), "%s", value ?: "");
	name = value_unquote(name_copy);
	key = p->section ? find_key(p->section, name) : NULL;

	if (!value)
		(void)loader_problem(
			p->l, "\"%.80s\" is not KEY=VALUE, a [Section] or a # comment.", name);
	else if (!key)
		(void)misplaced_key(p, name);
	else
		(void)assign(p, key, value_unquote(value_copy));

	return true;
}

/* Without what does not show: a BOM, also where files were joined, and odd spaces. */
static void copy_line(char *out, const char *line, size_t length)
{
	for (const char *end = line + length; line < end;) {
		if (startswith(line, BOM)) {
			line += strlen(BOM);
		} else if (startswith(line, NO_BREAK_SPACE)) {
			line += strlen(NO_BREAK_SPACE);
			*out++ = ' ';
		} else {
			*out++ = *line++;
		}
	}
	*out = '\0';
}

/* As fgets(). A line that has been dealt with here reaches inih empty. */
static char *next_line(char *out, int size, void *userdata)
{
	Parser *p = userdata;
	const char *line = p->rest;
	size_t length = strcspn(line, "\r\n");
	bool too_long = length + 3 > (size_t)size;
	char *start;

	if (!*line)
		return NULL;
	if (p->l->settings->n_problems - p->n_problems >= MAX_PROBLEMS) {
		(void)loader_problem(p->l, "After %d problems, the rest of the file is left out.",
				     MAX_PROBLEMS);
		return NULL;
	}

	p->rest = startswith(line + length, "\r\n") ?: line + length + (line[length] != '\0');
	p->l->line++;

	copy_line(out, line, too_long ? (size_t)size - 3 : length);
	/* All that inih skips, or it would take the heading for itself. */
	start = out + strspn(out, BLANKS "\f\v");

	if (too_long && *start != '#' && *start != ';')
		(void)loader_problem(p->l, "The line is longer than %d bytes.", size - 3);
	else if (*start == '[')
		(void)begin_section(p, start);
	else
		return out;

	*out = '\0';
	return out;
}

void loader_parse(Loader *l, const char *text, size_t size)
{
	Parser p = { .l = l, .rest = text, .n_problems = l->settings->n_problems };

	if (strlen(text) != size || startswith(text, "\xff\xfe") || startswith(text, "\xfe\xff")) {
		(void)loader_problem(l, "It is UTF-16, or not text at all. Save it as UTF-8.");
		return;
	}

	/* An indented line is no continuation, and one without "=" is ours to report. */
	ini_allow_multiline = false;
	ini_allow_no_value = true;
	ini_inline_comment_prefixes = ";#";
	ini_max_line = ini_initial_alloc = MAX_LINE;

	if (ini_parse_stream(next_line, &p, on_assignment, &p) < 0)
		l->error = -ENOMEM;
	end_section(&p);

	for (size_t i = 0; i < ELEMENTSOF(sections); i++)
		forget(p.all_assignments[i]);
}
