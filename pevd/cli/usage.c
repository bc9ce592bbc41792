/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/usage.h"

#include "base/log.h"
#include "cli/help.h"
#include "store/naming.h"

#define DEFAULT_COMMAND "status"
#define MAX_WORD 31

/* How many bytes must be added, dropped, changed or swapped to make one word of the other. */
static size_t count_slips(const char *a, const char *b)
{
	size_t n = strlen(a), m = strlen(b);
	uint8_t d[MAX_WORD + 1][MAX_WORD + 1]; /* between their first so many bytes */

	if (n > MAX_WORD || m > MAX_WORD)
		return SIZE_MAX;

	for (size_t i = 0; i <= n; i++)
		for (size_t j = 0; j <= m; j++) {
			if (i == 0 || j == 0) {
				d[i][j] = i + j;
				continue;
			}

			d[i][j] = MIN(d[i - 1][j], d[i][j - 1]) + 1;
			d[i][j] = MIN(d[i][j], d[i - 1][j - 1] + (a[i - 1] != b[j - 1]));
			if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
				d[i][j] = MIN(d[i][j], d[i - 2][j - 2] + 1);
		}

	return d[n][m];
}

/* The name that is most like a word which names nothing. */
typedef struct Guess {
	const char *word, *name;
	size_t distance;
} Guess;

/* One slip is allowed in every three letters, and a word may be cut short. */
static void guess_try(Guess *g, const char *name)
{
	size_t distance = g->word[0] && startswith(name, g->word) ? 1 : count_slips(g->word, name);

	if (distance <= MAX(strlen(g->word) / 3, 1U) && (!g->name || distance < g->distance))
		*g = (Guess){ g->word, name, distance };
}

static int refuse_command(const char *name)
{
	Guess g = { .word = name };

	guess_try(&g, "help");
	for (const Command *c = commands; c->name; c++)
		guess_try(&g, c->name);

	return log_error(-EINVAL,
			 "There is no command called \"%s\". %s%s%spevctl help lists the commands.",
			 name, g.name ? "Did you mean " : "", g.name ?: "", g.name ? "? " : "");
}

/* The command may be NULL. */
static int refuse_unknown(const Command *c, const char *word)
{
	int length = (int)strcspn(word, "="), dashes = (int)strspn(word, "-");
	char name[MAX_WORD + 1];
	Guess g = { .word = name };

	snprintf(name, sizeof(name), "%.*s", length - dashes, word + dashes);
	for (const Option *o = options; o->name && strlen(name) > 1; o++)
		if (!c || command_takes(c, o->flag) || o->flag == ARG_VERSION)
			guess_try(&g, o->name);

	if (c && command_takes(c, ARG_UNIT) && (streq(name, "pid") || streq(name, "task")))
		return log_error(
			-EINVAL,
			"There is no option %.*s. Select with --unit; pevctl top --by task then ranks that unit's tasks.",
			length, word);

	return log_error(-EINVAL, "There is no option %.*s. %s%s%sSee pevctl %s%s--help.", length,
			 word, g.name ? "Did you mean --" : "", g.name ?: "", g.name ? "? " : "",
			 c ? c->name : "", c ? " " : "");
}

int usage_find_command(Arguments *args, const Command **out)
{
	if (args->command && streq(args->command, "help")) {
		args->given |= ARG_HELP;
		args->command = args->names[0] && !streq(args->names[0], "help") ? args->names[0] :
										   NULL;
	}
	if (!args->command && !args->unknown && !(args->given & ARG_HELP))
		args->command = DEFAULT_COMMAND;

	for (const Command *c = commands; c->name && args->command; c++)
		if (streq(c->name, args->command))
			*out = c;

	if (args->unknown)
		return refuse_unknown(*out, args->unknown);

	return args->command && !*out ? refuse_command(args->command) : 0;
}

static int refuse_option(const Command *c, const Option *o)
{
	CLEANUP(buffer_clear) Buffer list = {};
	const char *takers[32] = {};
	size_t n = 0;

	for (const Command *other = commands; other->name && n + 1 < ELEMENTSOF(takers); other++)
		if (command_takes(other, o->flag))
			takers[n++] = other->name;

	return log_error(-EINVAL, "%s has no --%s, which is for %s. See pevctl %s --help.", c->name,
			 o->name, help_join(&list, takers, "and"), c->name);
}

static const char *name_of(unsigned int flags)
{
	const Option *o = options;

	while (o->name && !(o->flag & flags))
		o++;
	return o->name;
}

static int check_options(const Command *c, unsigned int given)
{
	static const unsigned int rivals[][2] = {
		{ ARG_PHASE, ARG_SPAN },
		{ ARG_SINCE, ARG_LAST },
		{ ARG_CPU, ARG_PER_CPU },
		{ ARG_UNTIL, ARG_SHUTDOWN },
		{ ARG_BASELINE, ARG_BUDGETS_ONLY },
	};

	for (const Option *o = options; o->name; o++)
		if (given & o->flag && !command_takes(c, o->flag))
			return refuse_option(c, o);

	for (size_t i = 0; i < ELEMENTSOF(rivals); i++)
		if (given & rivals[i][0] && given & rivals[i][1])
			return log_error(-EINVAL, "--%s and --%s exclude each other. Give one.",
					 name_of(given & rivals[i][0]),
					 name_of(given & rivals[i][1]));

	return 0;
}

/* No event's name is a number, or has a dot or a slash. */
static bool is_boot(const Command *c, const char *word)
{
	char id[BOOT_ID_SIZE];
	long offset;

	return c->words != WORDS_EVENTS || boots_parse_name(word, id, &offset) ||
	       strpbrk(word, "./");
}

static int take_boot(const Command *c, Arguments *args)
{
	char **kept = args->names;

	for (char **word = args->names; *word; word++) {
		if (!is_boot(c, *word)) {
			*kept++ = *word;
			continue;
		}
		if (args->boot)
			return log_error(
				-EINVAL,
				"%s takes one boot, and was given \"%s\" and \"%s\". To compare two, use pevctl diff.",
				c->name, args->boot, *word);

		args->boot = *word;
		args->given |= ARG_BOOT;
	}

	*kept = NULL;
	return 0;
}

/* The option's value becomes one more word. */
static void give_as_word(Arguments *args, Argument flag, const char **value)
{
	char **end = args->names;

	if (!*value)
		return;

	while (*end)
		end++;
	end[0] = (char *)TAKE_PTR(*value);
	end[1] = NULL;
	args->given &= ~flag;
}

static int place_words(const Command *c, Arguments *args)
{
	if (c->words == WORDS_NONE && args->names[0])
		return log_error(
			-EINVAL,
			"%s takes no argument, and was given \"%s\". See pevctl %s --help.",
			c->name, args->names[0], c->name);
	if (c->words == WORDS_NONE || c->words == WORDS_OTHER)
		return 0;
	if (c->words == WORDS_BOOTS && !(args->given & ARG_SPAN)) {
		give_as_word(args, ARG_BOOT, &args->boot);
		return 0;
	}

	if (c->words == WORDS_EVENTS)
		give_as_word(args, ARG_EVENT, &args->event);
	return take_boot(c, args);
}

int usage_check(const Command *c, Arguments *args)
{
	int r = check_options(c, args->given) ?: place_words(c, args);

	if (r < 0)
		return r;
	if (args->given & ARG_DEBUGINFOD && c->run != command_show && !(args->given & ARG_STORED))
		return log_error(
			-EINVAL,
			"--debuginfod names the frames of a record, since the daemon has no network. Add --boot BOOT.");

	return 0;
}
