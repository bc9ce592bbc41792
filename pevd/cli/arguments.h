/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/macro.h"

typedef enum Argument {
	ARG_JSON = 1 << 0,
	ARG_PER_CPU = 1 << 1,
	ARG_PHASE = 1 << 2,
	ARG_EVENT = 1 << 3,
	ARG_BY = 1 << 4,
	ARG_LAST = 1 << 5,
	ARG_UNIT = 1 << 6,
	ARG_CPU = 1 << 7,
	ARG_FORMAT = 1 << 8,
	ARG_OUTPUT = 1 << 9,
	ARG_LIMIT = 1 << 10,
	ARG_HELP = 1 << 11,
	ARG_VERSION = 1 << 12,
	ARG_BOOT = 1 << 14,
	ARG_DIRECTORY = 1 << 15,
	ARG_BASELINE = 1 << 16,
	ARG_CONFIG = 1 << 17,
	ARG_NOW = 1 << 18,
	ARG_LOG = 1 << 19,
	ARG_ONCE = 1 << 20,
	ARG_BUDGETS_ONLY = 1 << 21,
	ARG_FOLLOW = 1 << 22,
	ARG_UNTIL = 1 << 23,
	ARG_STEPS = 1 << 24,
	ARG_DEBUGINFOD = 1 << 25,
	ARG_SINCE = 1 << 26,
	ARG_SHUTDOWN = 1 << 27,
	ARG_FLIGHT = 1 << 30,
} Argument;

#define ARG_FILTERS (ARG_EVENT | ARG_PHASE | ARG_LAST | ARG_UNIT | ARG_CPU)
#define ARG_SAMPLES (ARG_EVENT | ARG_UNIT | ARG_CPU)
#define ARG_SPAN (ARG_SINCE | ARG_UNTIL | ARG_LAST)
#define ARG_STORED (ARG_BOOT | ARG_DIRECTORY)
#define ARG_COMPARISON (ARG_STORED | ARG_BASELINE | ARG_CONFIG)
/* Every command takes these. */
#define ARG_COMMON (ARG_JSON | ARG_FORMAT | ARG_OUTPUT | ARG_HELP)

typedef struct Option {
	const char *name;
	char letter; /* may be 0 */
	Argument flag;
	const char *value; /* what the help calls it; NULL if it takes none */
	size_t offset; /* of that value in Arguments */
	const char *help;
} Option;

/* In the order of the help. The last has no name. */
extern const Option options[];

/* A string is NULL unless it was given. */
typedef struct Arguments {
	unsigned int given;
	const char *command;
	char **names; /* ends in NULL */
	const char *unknown; /* the first word that looks like an option, and is none */
	const char *phase, *event, *by, *unit, *format, *output;
	const char *boot, *directory, *baseline, *config, *since, *until;
	uint64_t last_ns;
	bool wants_last_seconds; /* of the record `boot`; see stored-last.h */
	uint32_t cpu, limit;
} Arguments;

/*
 * It logs what is wrong with an option's value. It rearranges `argv`, and leaves `names` room for one
 * more word for each option.
 */
int arguments_parse(int argc, char *argv[], Arguments *out);

/* That of --limit, where 0 stands for all. */
static inline size_t arguments_limit(const Arguments *args, size_t by_default)
{
	return args->given & ARG_LIMIT ? args->limit ?: SIZE_MAX : by_default;
}
