/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/arguments.h"

#include <ctype.h>
#include <getopt.h>

#include "base/log.h"
#include "base/span.h"

static const struct option options[] = {
	{ "json", no_argument, NULL, ARG_JSON },
	{ "per-cpu", no_argument, NULL, ARG_PER_CPU },
	{ "phase", required_argument, NULL, ARG_PHASE },
	{ "event", required_argument, NULL, ARG_EVENT },
	{ "by", required_argument, NULL, ARG_BY },
	{ "last", required_argument, NULL, ARG_LAST },
	{ "unit", required_argument, NULL, ARG_UNIT },
	{ "cpu", required_argument, NULL, ARG_CPU },
	{ "format", required_argument, NULL, ARG_FORMAT },
	{ "output", required_argument, NULL, ARG_OUTPUT },
	{ "limit", required_argument, NULL, ARG_LIMIT },
	{ "boot", required_argument, NULL, ARG_BOOT },
	{ "directory", required_argument, NULL, ARG_DIRECTORY },
	{ "baseline", required_argument, NULL, ARG_BASELINE },
	{ "config", required_argument, NULL, ARG_CONFIG },
	{ "now", no_argument, NULL, ARG_NOW },
	{ "once", no_argument, NULL, ARG_ONCE },
	{ "follow", no_argument, NULL, ARG_FOLLOW },
	{ "log", no_argument, NULL, ARG_LOG },
	{ "budgets-only", no_argument, NULL, ARG_BUDGETS_ONLY },
	{ "since", required_argument, NULL, ARG_SINCE },
	{ "until", required_argument, NULL, ARG_UNTIL },
	{ "shutdown", no_argument, NULL, ARG_SHUTDOWN },
	{ "steps", no_argument, NULL, ARG_STEPS },
	{ "debuginfod", no_argument, NULL, ARG_DEBUGINFOD },
	{ "flight", no_argument, NULL, ARG_FLIGHT },
	{ "help", no_argument, NULL, ARG_HELP },
	{ "version", no_argument, NULL, ARG_VERSION },
	{},
};

static int parse_number(const char *option, const char *text, uint32_t *out)
{
	char *end;
	unsigned long long number = strtoull(text, &end, 10);

	if (!isdigit(*text) || *end || number > UINT32_MAX)
		return log_error(-EINVAL, "%s takes a number, not \"%s\".", option, text);

	*out = number;
	return 0;
}

static int take_option(Arguments *args, int option)
{
	args->given |= option;

	switch (option) {
	case ARG_PHASE:
		args->phase = optarg;
		return 0;
	case ARG_EVENT:
		args->event = optarg;
		return 0;
	case ARG_BY:
		args->by = optarg;
		return 0;
	case ARG_UNIT:
		args->unit = optarg;
		return 0;
	case ARG_FORMAT:
		args->format = optarg;
		return 0;
	case ARG_OUTPUT:
		args->output = optarg;
		return 0;
	case ARG_BOOT:
		args->boot = optarg;
		return 0;
	case ARG_DIRECTORY:
		args->directory = optarg;
		return 0;
	case ARG_BASELINE:
		args->baseline = optarg;
		return 0;
	case ARG_CONFIG:
		args->config = optarg;
		return 0;
	case ARG_SINCE:
		args->since = optarg;
		return 0;
	case ARG_UNTIL:
		args->until = optarg;
		return 0;
	case ARG_CPU:
		return parse_number("--cpu", optarg, &args->cpu);
	case ARG_LIMIT:
		return parse_number("--limit", optarg, &args->limit);
	case ARG_LAST:
		if (span_parse(optarg, &args->last_ns) < 0)
			return log_error(-EINVAL,
					 "--last takes a span such as 30s, 5min or 1h, not \"%s\".",
					 optarg);
		return 0;
	default:
		return 0;
	}
}

static int long_form(int option)
{
	switch (option) {
	case 'b':
		return ARG_BOOT;
	case 'D':
		return ARG_DIRECTORY;
	case 'h':
		return ARG_HELP;
	case 'o':
		return ARG_OUTPUT;
	case 'S':
		return ARG_SINCE;
	case 'U':
		return ARG_UNTIL;
	default:
		return option;
	}
}

int arguments_parse(int argc, char *argv[], Arguments *out)
{
	/* Words are moved to the front, into places that getopt_long() has passed. */
	char **words = argv + 1;
	size_t n = 0;

	*out = (Arguments){};

	while (optind < argc) {
		char *next = argv[optind];
		int option, r;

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

		option = getopt_long(argc, argv, "+b:D:ho:S:U:", options, NULL);
		if (option == '?')
			return log_error(-EINVAL, "See pevctl --help.");

		r = take_option(out, long_form(option));
		if (r < 0)
			return r;
	}

	words[n] = NULL;
	out->command = n > 0 ? *words++ : "status";
	out->names = words;
	if (words[0])
		out->given |= ARG_NAMES;

	return 0;
}

int arguments_check(const Arguments *args, unsigned int allowed)
{
	unsigned int extra = args->given & ~allowed;

	for (const struct option *option = options; option->name; option++)
		if (extra & option->val)
			return log_error(-EINVAL, "%s has no --%s. See pevctl --help.",
					 args->command, option->name);

	if (extra & ARG_NAMES)
		return log_error(-EINVAL, "%s takes no \"%s\". See pevctl --help.", args->command,
				 args->names[0]);
	if (args->given & ARG_PHASE && args->given & ARG_LAST)
		return log_error(-EINVAL, "--phase and --last exclude each other.");
	if (args->phase && (args->since || args->until))
		return log_error(-EINVAL, "--phase and --%s exclude each other.",
				 args->since ? "since" : "until");
	if (args->since && args->given & ARG_LAST)
		return log_error(-EINVAL, "--since and --last exclude each other.");
	if (args->given & ARG_DEBUGINFOD && allowed & ARG_BOOT && !(args->given & ARG_STORED))
		return log_error(
			-EINVAL,
			"--debuginfod names the frames of a record, since the daemon has no network. Add --boot BOOT.");

	return 0;
}
