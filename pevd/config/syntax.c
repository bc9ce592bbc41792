/* SPDX-License-Identifier: GPL-2.0 */
/*
 * From a file's text to sections, keys and values. inih takes assignments and comments apart. It
 * is fed line by line, because it does not tell its handler the line's number, cuts a heading at
 * 49 bytes, and says nothing of a section without keys. So headings are picked off on the way in.
 */
#include <ini.h>

#include "base/text.h"
#include "config/loader.h"
#include "config/value.h"

#define MAX_LINE 4096
#define MAX_KEYS 16
/* Of one file. Each becomes a line in the journal, at every start. */
#define MAX_PROBLEMS 100
#define BOM "\xef\xbb\xbf"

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
	const char *rest, *end;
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
		return loader_problem(p->l, "The heading \"%.80s\" lacks its \"]\".", heading);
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
			return loader_problem(p->l, "[%s] takes no name, but has \"%.80s\".",
					      sections[i]->name, name);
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

/* Returns its length. A BOM can begin any line, where files were joined. */
static size_t take_line(Parser *p, const char **line)
{
	const char *end = *line = startswith(p->rest, BOM) ?: p->rest;

	while (end < p->end && *end != '\r' && *end != '\n')
		end++;

	p->rest = startswith(end, "\r\n") ?: end + (end < p->end);
	p->l->line++;
	return end - *line;
}

/* inih would take the NUL for the line's end. */
static void refuse_nul(Parser *p, const char *line, size_t length)
{
	char text[TEXT_SIZE(80)], *end = text;

	for (size_t i = 0; i < MIN(length, 80); i++)
		end = line[i] ? mempcpy(end, &line[i], 1) : stpcpy(end, "\\x00");
	*end = '\0';

	(void)loader_problem(p->l, "\"%s\" has a NUL byte. Save the file as UTF-8 text.", text);
}

/* As fgets(). A line that has been dealt with here reaches inih empty. */
static char *next_line(char *out, int size, void *userdata)
{
	Parser *p = userdata;
	size_t length, room = (size_t)size - 3;
	const char *line;
	char *start;

	if (p->rest == p->end)
		return NULL;
	if (p->l->settings->n_problems - p->n_problems >= MAX_PROBLEMS) {
		(void)loader_problem(p->l, "After %d problems, the rest of the file is left out.",
				     MAX_PROBLEMS);
		return NULL;
	}

	length = take_line(p, &line);
	snprintf(out, size, "%.*s", (int)MIN(length, room), line);
	/* All that inih skips, or it would take the heading for itself. */
	start = out + strspn(out, BLANKS "\f\v");

	if (memchr(line, '\0', length))
		refuse_nul(p, line, length);
	else if (length > room && *start != '#' && *start != ';')
		(void)loader_problem(p->l, "The line is longer than %zu bytes.", room);
	else if (*start == '[')
		(void)begin_section(p, start);
	else
		return out;

	*out = '\0';
	return out;
}

void loader_parse(Loader *l, const char *text, size_t size)
{
	Parser p = { l, text, text + size, .n_problems = l->settings->n_problems };

	/* An indented line is no continuation, and one without "=" is ours to report. */
	ini_allow_multiline = false;
	ini_allow_no_value = true;
	ini_allow_bom = false;
	ini_inline_comment_prefixes = ";#";
	ini_max_line = ini_initial_alloc = MAX_LINE;

	if (ini_parse_stream(next_line, &p, on_assignment, &p) < 0)
		l->error = -ENOMEM;
	end_section(&p);

	for (size_t i = 0; i < ELEMENTSOF(sections); i++)
		forget(p.all_assignments[i]);
}
