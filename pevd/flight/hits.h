/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "flight/flight.h"
#include "flight/symbols.h"

/* A rare event's hit, with its fields. */
typedef struct FlightHit {
	BootHit is; /* its time is by the records' clock */
	const FlightEvent *event;
	uint32_t tid;
	bool is_before_damage; /* a later one may be missing */
} FlightHit;

typedef struct FlightHits {
	LIST(FlightHit) list; /* as they were written */
	uint64_t since;
	bool is_whole;
} FlightHits;

/* It fails only in the arena. */
FlightHits flight_hits_read(const Flight *f, FlightSymbols *symbols, Arena *arena);
/* With its strings in that arena, and `offset` taken from its time. */
BootHit flight_hit_copy(const FlightHit *hit, int64_t offset, Arena *arena);
/* 0 if it has no such number. */
uint64_t flight_hit_number(const BootHit *hit, const char *name);
