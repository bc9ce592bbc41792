/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "flight/area.h"
#include "model/boot.h"
#include "record/why.h"

/*
 * The flight recorder's memory, as a boot has left it. Any byte of it may be wrong. Times are by the
 * records' clock. docs/crashes.md has the limits.
 */

#define FLIGHT_MAX_EVENT_ID UINT8_MAX
#define FLIGHT_ANYWHERE UINT64_MAX

typedef struct FlightEvent {
	PmuEvent is; /* its strings have their ends */
	const char *fields; /* as in tracefs */
} FlightEvent;

/* One CPU's. */
typedef struct FlightLane {
	uint32_t cpu;
	FlightArea task, counts, phases, wakes, clock, samples;
} FlightLane;

typedef struct Flight {
	const FlightHeader *header;
	FlightArea symbols, panic, modules, rare;
	LIST(FlightLane) lanes; /* by CPU; those that have a record */
	uint64_t damaged;

	char boot_id[BOOT_ID_SIZE]; /* made from the nonce if the kernel was not told it */
	BootStop stopped;
	uint32_t unread; /* as the kernel has counted them, until the caller knows better */
	const FlightState *state; /* NULL if it is lost, as is the next */
	const FlightKernel *kernel;
	const char *release, *version, *machine, *cmdline; /* or "" */

	LIST(FlightEvent) events; /* with those that did not run */
	const FlightEvent *by_id[FLIGHT_MAX_EVENT_ID + 1];

	uint64_t start, end; /* the first and the last sign of life */
	Phase phase; /* the last */
	uint64_t phase_end[N_BOOT_PHASES]; /* 0 if it has not ended, or is lost */
	/* The records' clock less CLOCK_BOOTTIME, at the end of the boot and at the end of all. */
	int64_t boot_offset, last_offset;
	int64_t realtime; /* at the time 0; may be UNKNOWN */

	Arena arena;
} Flight;

/*
 * The region is borrowed, and aligned as by malloc(). `address` is where it was found. Returns -ENODATA
 * if it is no flight recorder's at all. Clear the result even after a failure.
 */
int flight_parse(Flight *f, const void *region, size_t size, uint64_t address, Why *why);
void flight_clear(Flight *f);

/* From when the ring has everything. */
uint64_t flight_reach(const Flight *f, const FlightArea *area);
/* Whether the event skips isolated CPUs, and nothing shows that this CPU was not one. */
bool flight_is_spared(const FlightLane *lane, const PmuEvent *event);
/* NULL if no event that ran has this name, or if it is not this tracepoint. */
const FlightEvent *flight_tracepoint(const Flight *f, const char *name, const char *tracepoint);

/* Of a FLIGHT_COUNTS, which may be NULL. It gives NULL if that does not know the event's count. */
const FlightCount *flight_count(const FlightRecord *record, const FlightEvent *event);
/* The newest that knows it, or NULL. */
const FlightRecord *flight_last_counts(const FlightLane *lane, const FlightEvent *event);
/* Added up over the CPUs: at least so many were counted, and so many lost. */
FlightCount flight_total(const Flight *f, const FlightEvent *event);

/* A task's name, with its end. */
#define FLIGHT_COMM(comm) flight_comm((char[PMU_COMM_SIZE + 1]){}, comm)

static inline const char *flight_comm(char *out, const char comm[PMU_COMM_SIZE])
{
	return memcpy(out, comm, PMU_COMM_SIZE);
}
