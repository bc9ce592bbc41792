/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/arguments.h"

#include <ctype.h>
#include <getopt.h>

#include "base/log.h"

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
	{ "help", no_argument, NULL, ARG_HELP },
	{ "version", no_argument, NULL, ARG_VERSION },
	{},
};

static double unit_ns(const char *unit, size_t length)
{
	static const struct {
		const char *name;
		double seconds;
	} units[] = {
		{ "", 1 },	   { "ms", 0.001 },   { "s", 1 },    { "sec", 1 },
		{ "second", 1 },   { "seconds", 1 },  { "m", 60 },   { "min", 60 },
		{ "minute", 60 },  { "minutes", 60 }, { "h", 3600 }, { "hour", 3600 },
		{ "hours", 3600 },
	};

	for (size_t i = 0; i < ELEMENTSOF(units); i++)
		if (strlen(units[i].name) == length && strncmp(units[i].name, unit, length) == 0)
			return units[i].seconds * NSEC_PER_SEC;

	return 0;
}

int span_parse(const char *text, uint64_t *ns)
{
	double total = 0;

	do {
		char *unit;
		double number = strtod(text, &unit);
		size_t length;

		if (!isdigit(*text) || unit != text + strspn(text, "0123456789."))
			return -EINVAL;

		unit += strspn(unit, " ");
		length = strspn(unit, "abcdefghijklmnopqrstuvwxyz");
		if (unit_ns(unit, length) == 0)
			return -EINVAL;

		total += number * unit_ns(unit, length);
		text = unit + length + strspn(unit + length, " ");
	} while (*text);

	if (total < 1 || total > (double)INT64_MAX)
		return -ERANGE;

	*ns = (uint64_t)total;
	return 0;
}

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

int arguments_parse(int argc, char *argv[], Arguments *out)
{
	int option;

	*out = (Arguments){};

	while ((option = getopt_long(argc, argv, "ho:", options, NULL)) >= 0) {
		int r;

		if (option == '?')
			return log_error(-EINVAL, "See pevctl --help.");

		r = take_option(out, option == 'h' ? ARG_HELP :
				     option == 'o' ? ARG_OUTPUT :
						     option);
		if (r < 0)
			return r;
	}

	out->command = optind < argc ? argv[optind++] : "status";
	out->names = argv + optind;
	if (optind < argc)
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

	return 0;
}
