/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "flight/area.h"

/* The dead kernel's own symbols. They stay packed, and one run is unpacked for each address. */
typedef struct FlightSymbols {
	LIST(const FlightRecord *) runs; /* by address */
	char name[FLIGHT_MAX_RECORD]; /* the last that was found, */
	uint64_t start; /* and its address */
} FlightSymbols;

void flight_symbols_init(FlightSymbols *s, const FlightArea *area, Arena *arena);
/* NULL if its run is missing, or if it is not in the kernel's text. It lasts until the next call. */
const char *flight_symbol(FlightSymbols *s, uint64_t address);
