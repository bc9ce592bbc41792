/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/arguments.h"

#include <ctype.h>
#include <getopt.h>

#include "base/log.h"
#include "base/span.h"

/* getopt_long() returns an option's position plus this, which is past all letters. */
#define FIRST_LONG 256

/* Two values of these would seem to select both. Any other option may override an alias's. */
#define SELECTORS (ARG_SAMPLES | ARG_PHASE | ARG_SPAN | ARG_BOOT | ARG_BASELINE)

#define VALUE(name, member) name, offsetof(Arguments, member)
#define NO_VALUE NULL, 0

const Option options[] = {
	{ "boot", 'b', ARG_BOOT, VALUE("BOOT", boot), "The same as the argument BOOT" },
	{ "directory", 'D', ARG_DIRECTORY, VALUE("DIR", directory),
	  "Read this copy of /var/lib/pevd, or folder of records" },
	{ "phase", 0, ARG_PHASE, VALUE("PHASE", phase),
	  "Only kernel, initrd, userspace, boot (those three) or runtime" },
	{ "since", 'S', ARG_SINCE, VALUE("TIME", since),
	  "From this time on, such as 03:10, yesterday or -1h" },
	{ "until", 'U', ARG_UNTIL, VALUE("TIME", until), "Up to this time" },
	{ "last", 0, ARG_LAST, VALUE("LENGTH", last_ns),
	  "Only the last 90s, 5min, 2d or the like" },
	{ "event", 0, ARG_EVENT, VALUE("NAME", event),
	  "Whose samples to use: cpu_clock (the default) for CPU time, off_cpu for time asleep, or another sampled event" },
	{ "unit", 'u', ARG_UNIT, VALUE("UNIT", unit),
	  "Only this systemd unit, or those of a glob" },
	{ "cpu", 0, ARG_CPU, VALUE("N", cpu), "Only this CPU" },
	{ "per-cpu", 0, ARG_PER_CPU, NO_VALUE, "Add a column for each CPU" },
	{ "by", 0, ARG_BY, VALUE("WHAT", by),
	  "Rank by symbol (the default), object, task, unit or address" },
	{ "limit", 'n', ARG_LIMIT, VALUE("N", limit), "Show at most N rows; 0 shows all" },
	{ "steps", 0, ARG_STEPS, NO_VALUE, "Also list each step of the critical path" },
	{ "shutdown", 0, ARG_SHUTDOWN, NO_VALUE,
	  "Explain the boot's shutdown; without a BOOT, the last one that was recorded" },
	{ "baseline", 0, ARG_BASELINE, VALUE("PATH", baseline),
	  "Compare with this record, or folder of records, and not with earlier boots" },
	{ "config", 0, ARG_CONFIG, VALUE("FILE", config),
	  "Read these settings in place of the machine's" },
	{ "budgets-only", 0, ARG_BUDGETS_ONLY, NO_VALUE, "Judge nothing but the budgets" },
	{ "log", 0, ARG_LOG, NO_VALUE, "Send the verdict to the journal" },
	{ "now", 0, ARG_NOW, NO_VALUE, "Do not wait; record the boot as it stands" },
	{ "once", 0, ARG_ONCE, NO_VALUE, "Do nothing if the finished boot has its record" },
	{ "follow", 0, ARG_FOLLOW, NO_VALUE,
	  "Also record a boot that is overdue, again and again until it has finished" },
	{ "flight", 0, ARG_FLIGHT, NO_VALUE,
	  "Also reserve memory for the flight recorder, which keeps the last seconds before a panic or a reset" },
	{ "debuginfod", 0, ARG_DEBUGINFOD, NO_VALUE,
	  "Fetch the symbols that a record lacks from the servers in $DEBUGINFOD_URLS" },
	{ "output", 'o', ARG_OUTPUT, VALUE("FILE", output),
	  "Write to FILE, or with - to stdout. The end of the name chooses the format" },
	{ "format", 0, ARG_FORMAT, VALUE("FORMAT", format), "Write" },
	{ "json", 0, ARG_JSON, NO_VALUE, "The same as --format json" },
	{ "help", 'h', ARG_HELP, NO_VALUE, "Show this help" },
	{ "version", 0, ARG_VERSION, NO_VALUE, "Show the version" },
	{},
};

#define N_OPTIONS (ELEMENTSOF(options) - 1)

/* The table as getopt_long() wants it. */
typedef struct Parser {
	struct option names[N_OPTIONS + 1];
	char letters[2 * N_OPTIONS + 3];
	const char *values[N_OPTIONS]; /* as they were typed */
} Parser;

static void parser_init(Parser *p)
{
	char *letter;

	*p = (Parser){};
	letter = stpcpy(p->letters, "+:");
	for (size_t i = 0; i < N_OPTIONS; i++) {
		const Option *o = &options[i];

		p->names[i] = (struct option){ o->name, o->value ? required_argument : no_argument,
					       NULL, FIRST_LONG + (int)i };
		if (o->letter)
			*letter++ = o->letter;
		if (o->letter && o->value)
			*letter++ = ':';
	}
}

static const Option *option_of(int code)
{
	for (size_t i = 0; i < N_OPTIONS; i++)
		if (code == FIRST_LONG + (int)i || (code != 0 && code == options[i].letter))
			return &options[i];

	return NULL;
}

static int parse_number(const char *option, const char *text, uint32_t *out)
{
	char *end;
	unsigned long long number = strtoull(text, &end, 10);

	if (!isdigit(*text) || *end || number > UINT32_MAX)
		return log_error(-EINVAL, "--%s takes a number, not \"%s\".", option, text);

	*out = number;
	return 0;
}

static int take_value(Parser *p, Arguments *args, const Option *o, const char *text)
{
	const char **earlier = &p->values[o - options];
	void *value = (char *)args + o->offset;
	bool is_repeated = *earlier && !streq(*earlier, text);

	if (is_repeated && o->flag & SELECTORS)
		return log_error(-EINVAL, "--%s is given twice, as \"%s\" and as \"%s\". Give one.",
				 o->name, *earlier, text);
	if (is_repeated)
		log_warning("--%s is given twice, so \"%s\" replaces \"%s\".", o->name, text,
			    *earlier);
	*earlier = text;

	if (o->flag & (ARG_CPU | ARG_LIMIT))
		return parse_number(o->name, text, value);
	if (o->flag != ARG_LAST)
		*(const char **)value = text;
	else if (span_parse(text, value) < 0)
		return log_error(-EINVAL,
				 "--last takes a span such as 30s, 5min or 1h, not \"%s\".", text);

	return 0;
}

static int take_option(Parser *p, Arguments *args, int argc, char *argv[])
{
	const char *word = argv[optind];
	int code = getopt_long(argc, argv, p->letters, p->names, NULL);
	const Option *o = option_of(code == ':' || code == '?' ? optopt : code);

	if (!o) {
		args->unknown = args->unknown ?: word;
		return 0;
	}
	if (code == '?')
		return log_error(-EINVAL, "--%s takes no value.", o->name);

	args->given |= o->flag;
	if (!o->value)
		return 0;

	/* As in "-o --json", where the next option would pass for a file's name. */
	if (code == ':' || !optarg || (optarg == argv[optind - 1] && startswith(optarg, "--")))
		return log_error(-EINVAL, "--%s needs a value, as in --%s %s.", o->name, o->name,
				 o->value);

	return take_value(p, args, o, optarg);
}

int arguments_parse(int argc, char *argv[], Arguments *out)
{
	/* Words are moved to the front, into places that getopt_long() has passed. */
	char **words = argv + 1;
	Parser parser;
	size_t n = 0;

	*out = (Arguments){};
	parser_init(&parser);

	while (optind < argc) {
		char *next = argv[optind];
		int r;

		if (streq(next, "--")) {
			while (++optind < argc)
				words[n++] = argv[optind];
			break;
		}
		/* "-1" is the previous boot, and no option. */
		if (next[0] != '-' || !next[1] || isdigit(next[1])) {
			words[n++] = argv[optind++];
			continue;
		}

		r = take_option(&parser, out, argc, argv);
		if (r < 0)
			return r;
	}

	words[n] = NULL;
	out->command = n > 0 ? *words++ : NULL;
	out->names = words;
	return 0;
}
