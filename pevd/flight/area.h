/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/arena.h"
#include "base/buffer.h"
#include "kernel/flight-abi.h"

/* 18 years. No record's time is later, so that the difference of any two clocks is a time too. */
#define FLIGHT_MAX_TIME (UINT64_C(1) << 59)
#define FLIGHT_MAX_CPUS 8192

/* The intact records of one area, oldest first. Each is at least as large as its type's struct. */
typedef struct FlightArea {
	LIST(const FlightRecord *) records;
	uint64_t damaged; /* bytes that should have held records */
	size_t first_after_damage; /* no record is known to be missing after this one */
	bool is_whole; /* it begins with the first that was written */
} FlightArea;

bool flight_header_is_intact(const FlightHeader *header);

/*
 * The header must have been checked against the region, which the records point into. Of a ring that has
 * more than `most` bytes only the newest are kept. It fails only in the arena.
 */
FlightArea flight_area_read(const FlightHeader *header, FlightAreaId id, uint32_t lane, size_t most,
			    Arena *arena);

static inline const void *flight_body(const FlightRecord *record)
{
	return record + 1;
}

/* What follows the first `skip` bytes of its body. */
static inline Reader flight_rest(const FlightRecord *record, size_t skip)
{
	Reader in = reader_of(record + 1, record->size - sizeof(*record));

	reader_take(&in, skip);
	return in;
}

/* With its padding. It is "" if it has no end. */
const char *flight_read_string(Reader *in);
