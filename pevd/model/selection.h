/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "model/boot.h"
#include "model/query.h"

/* The entries that a query selects, with named stacks: what every format is written from. */

/* A function and its callers. Stacks that differ only in their offsets are one here. */
typedef struct Call {
	struct CallKey {
		uint32_t caller; /* CALL_ROOT, or a lower ID than this one's */
		uint32_t name;
	} key;
	bool kernel;
} Call;

#define CALL_ROOT 0

/* Where the frames' names come from. */
typedef struct FrameNamer {
	/* Returns the ID in `names` of the name of a stack's innermost frame, or -ENOMEM. */
	int (*name)(void *userdata, uint32_t stack);
	/* Returns the position in `mappings` of what that frame lies in, or -ENOMEM. */
	int (*locate)(void *userdata, uint32_t stack);
	void *userdata;
	const Pool *names;
	const BootMappings *mappings;
} FrameNamer;

typedef struct Sample {
	const Entry *entry;
	uint32_t stack; /* the entry's, less the tracing code */
	uint32_t call; /* the innermost */
	uint32_t task; /* in `tasks` */
} Sample;

typedef struct Selection {
	const Profile *profile;
	const Query *query;
	const FrameNamer *namer;

	const Pool *names; /* of functions, as text */
	uint32_t *frame_names; /* by stack: the ID in `names` plus 1, or 0 if no sample has it */
	Pool tasks; /* as text */
	Table calls;
	Sample *samples;
	Entry *entries; /* theirs */
	uint32_t n_samples;
	uint64_t weight;
} Selection;

/* The arguments are borrowed. Clear the selection even after a failure. */
int selection_init(Selection *s, const Profile *p, const Query *q, const FrameNamer *namer);
/* The same, for whoever goes by the samples' stacks. It has no calls. */
int selection_init_stacks(Selection *s, const Profile *p, const Query *q, const FrameNamer *namer);
void selection_clear(Selection *s);

/* These three are about the innermost frame of a sample's stack, or of one of its callers. */
static inline uint32_t selection_name_id(const Selection *s, uint32_t stack)
{
	return s->frame_names[stack] - 1;
}

static inline const char *selection_name(const Selection *s, uint32_t stack)
{
	return pool_get(s->names, selection_name_id(s, stack));
}

bool selection_is_kernel(const Selection *s, uint32_t stack);

static inline const Call *selection_call(const Selection *s, uint32_t id)
{
	return table_at(&s->calls, id);
}

/* The weight of one task in one stack. */
typedef struct Total {
	struct TotalKey {
		uint32_t task, call;
	} key;
	uint64_t weight;
} Total;

/* Add up over units, CPUs, phases, minutes and addresses, into a TABLE_OF(Total). */
int selection_totals(const Selection *s, Table *totals);
/* Replace `path` by the IDs of the call and its callers, innermost first. Returns how many. */
size_t selection_path(const Selection *s, uint32_t call, Buffer *path);
