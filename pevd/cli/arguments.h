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
	ARG_NAMES = 1 << 13, /* words after the command */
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
#define ARG_COMPARISON (ARG_NAMES | ARG_DIRECTORY | ARG_BASELINE | ARG_CONFIG)

/* A string is NULL unless it was given. */
typedef struct Arguments {
	unsigned int given;
	const char *command;
	char **names; /* ends in NULL */
	const char *phase, *event, *by, *unit, *format, *output;
	const char *boot, *directory, *baseline, *config, *since, *until;
	uint64_t last_ns;
	bool wants_last_seconds; /* of the record `boot`; see stored-last.h */
	uint32_t cpu, limit;
} Arguments;

/* These two log what is wrong. The first rearranges `argv`. */
int arguments_parse(int argc, char *argv[], Arguments *out);
int arguments_check(const Arguments *args, unsigned int allowed);
