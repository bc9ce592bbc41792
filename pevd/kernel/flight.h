/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/buffer.h"
#include "kernel/flight-abi.h"

/* Where the flight recorder's region is, and what has become of the last boot's. */

#define FLIGHT_PARAMETER "perf_persistent_flight"

typedef struct FlightPlace {
	uint64_t address, size;
} FlightPlace;

/*
 * The value of the next parameter of this name on a kernel's command line, or NULL. It is cut out of the
 * line, of which `rest` is what is left.
 */
const char *cmdline_next_value(char **rest, const char *name);
/* The last value of FLIGHT_PARAMETER, or NULL if there is none or it turns the recorder off. */
const char *flight_parameter(char *cmdline);
/* False unless it is SIZE@ADDRESS, with a size that the kernel takes. */
bool flight_place_parse(const char *value, FlightPlace *out);
/* As the running kernel's command line gives it. */
bool flight_place_of_cmdline(FlightPlace *out);

typedef enum FlightOutcome {
	OUTCOME_NOTHING,
	OUTCOME_SHUTDOWN,
	OUTCOME_PENDING, /* pevd-recover has yet to look */
	OUTCOME_UNSAVED, /* it is in the journal, and not yet on the disk */
	OUTCOME_RECORDED,
	OUTCOME_UNREADABLE,
	N_OUTCOMES,
} FlightOutcome;

extern const char *const flight_outcome_names[N_OUTCOMES];

/* What pevd-recover leaves in the daemon's folder. */
typedef struct FlightNote {
	FlightOutcome outcome;
	char detail
		[384]; /* the boot's ID if it is recorded, and otherwise a clause that says why not */
} FlightNote;

/* It is OUTCOME_PENDING if there is none. */
FlightNote flight_note_read(void);
int flight_note_write(FlightOutcome outcome, const char *detail);
