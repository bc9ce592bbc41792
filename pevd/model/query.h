/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include <limits.h>

#include "model/profile.h"

/* A question about one event's part of a profile. Its strings are borrowed. */
typedef struct Query {
	/* What it is about, for an export to state. */
	const char *event_name;
	bool counts_ns, is_tracepoint;
	uint64_t from_ns, to_ns; /* CLOCK_BOOTTIME */
	/* Only of the history: its span in words. Then `from_ns` is the wall clock's, or 0. */
	const char *when;

	/* Which entries it selects. */
	uint16_t event;
	PhaseRange phases;
	uint32_t first_minute; /* 0 for any */
	const char *unit; /* as it was typed; "" for any */
	char full_unit[NAME_MAX + 1]; /* that name completed, or the glob */
	int32_t cpu; /* -1 for any */
} Query;

/* Selects all of an event's entries. */
Query query_of_event(uint16_t event);
/* Takes a name as systemctl does, or a glob. */
int query_set_unit(Query *q, const char *unit);

bool query_matches(const Query *q, const Profile *p, const Entry *entry);
/* Two of its parts. */
bool query_matches_time(const Query *q, const struct EntryKey *key);
bool query_matches_unit(const Query *q, const char *unit);

void query_encode(const Query *q, Buffer *out);
int query_decode(Reader *in, Query *out);
