/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "flight/hits.h"
#include "model/space.h"
#include "model/timeline.h"
#include "symbols/namer.h"

/* A sample, as the profile has it. */
typedef struct Sampled {
	const FlightRecord *record; /* NULL if there is none */
	uint32_t stack;
} Sampled;

/* A flight's samples, initcalls and modules, gone through in the order of their times. */
typedef struct Replay {
	const Flight *flight;
	FlightSymbols symbols;
	FlightHits hits;

	/* Each entry is one sample, and has its CLOCK_BOOTTIME for an address. */
	Profile *profile;
	LIST(Query) queries; /* for each sampled event */
	Timeline timeline; /* only the initcalls whose ends are certain, or certainly never came */
	Table cgroups;
	Sampled *newest; /* by lane */
	Sampled panic;

	Space modules;
	OtherKernel kernel;
	Namer *namer;
	FrameNamer frames;
	Arena arena;
} Replay;

/* It must not move, and is cleared even after a failure. It fails only for memory. */
int replay_init(Replay *r, const Flight *f);
void replay_clear(Replay *r);

/* As text, in that arena, which also takes a failure. */
const char *replay_frame_name(Replay *r, uint32_t stack, Arena *arena);
const char *replay_initcall_name(Replay *r, const Initcall *call, Arena *arena);
