/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "daemon/bus-methods.h"
#include "model/query.h"

/* The a{sv} that methods take. Strings are borrowed from the call. */

typedef enum OptionKey {
	OPTION_EVENT = 1 << 0,
	OPTION_FORMAT = 1 << 1,
	OPTION_PHASE = 1 << 2,
	OPTION_LAST_NS = 1 << 3,
	OPTION_UNIT = 1 << 4,
	OPTION_CPU = 1 << 5,
	OPTION_LIMIT = 1 << 6,
	OPTION_BY = 1 << 7,
	OPTION_BOOT = 1 << 8,
	OPTION_UNTIL = 1 << 9,
	OPTION_SINCE = 1 << 10,
	OPTION_SINCE_NS = 1 << 11,
	OPTION_UNTIL_NS = 1 << 12,
} OptionKey;

typedef struct Options {
	unsigned int given; /* OptionKeys */
	const char *event, *format, *phase, *unit, *by, *boot, *since, *until;
	uint64_t since_ns, until_ns, last_ns, cpu, limit;
	PhaseRange phases; /* all, unless `phase` is given */
} Options;

/* Reads them over the defaults in `options`, refusing keys that are not `allowed`. */
int options_read(sd_bus_message *call, unsigned int allowed, Options *options, sd_bus_error *error);
/* The same, for an answer from what is collected. It drains, and fails if those phases have nothing. */
int options_begin_call(BusObject *o, sd_bus_message *call, unsigned int allowed, Options *options,
		       sd_bus_error *error);
/* Its second half. */
int options_drain(BusObject *o, const Options *options, sd_bus_error *error);

/* Fails unless `boot` is an offset or an ID. */
int options_check_boot(const Options *options, sd_bus_error *error);
/* How many rows Top returns. */
uint32_t options_rows(const Options *options);

#define bus_invalid_args(error, ...) \
	sd_bus_error_setf(error, SD_BUS_ERROR_INVALID_ARGS, __VA_ARGS__)

/* Selects all of an event's entries, or with NULL those of off_cpu. */
Query options_query_of(const PmuEvent *event);

/* One of the kernel's events that runs. */
int options_find_event(const BusObject *o, const char *name, const PmuEvent **out,
		       sd_bus_error *error);
