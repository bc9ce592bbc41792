/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "collect/ingest.h"

/*
 * The address spaces of a few processes as they will be at each point of a batch that has yet to be
 * applied. A process is copied from the state when it is first asked for.
 */
typedef struct Lookahead {
	const State *state;
	Processes processes; /* a Region's object is an ID in `files` */
	Pool files; /* each as model/unwinding.h has it */
	Table met, objects;
	bool has_lost_track; /* the state's processes no longer count */
	uint64_t blind_until;
} Lookahead;

void lookahead_init(Lookahead *l, const State *state);
void lookahead_clear(Lookahead *l);

/* Before any item is followed. Only these processes are, so each one's forebears must be among them. */
int lookahead_want(Lookahead *l, uint32_t pid);
bool lookahead_wants(const Lookahead *l, uint32_t pid);

/* Whether an item can change an address space. Each of those is to be followed, in order. */
bool lookahead_heeds(const BatchItem *item);
int lookahead_follow(Lookahead *l, const Ingest *in);

/* Returns its ID in `files`. */
int lookahead_add_file(Lookahead *l, const char *identity, const char *name);
/* NULL if the process is unknown. */
int lookahead_find(Lookahead *l, uint32_t pid, Space **out);
