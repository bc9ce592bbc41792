/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "base/pool.h"
#include "model/packed.h"
#include "model/phase.h"

/*
 * The samples of all events, added up by everything that a user can ask about. A frame is a place
 * in an object and never a bare address, so it keeps its meaning when the object has gone. Nothing
 * here knows a symbol. All strings are raw bytes; see base/text.h.
 */

typedef enum ObjectKind {
	OBJECT_KERNEL, /* offset: an address in this boot's kernel, in no region known otherwise */
	OBJECT_UNKNOWN, /* offset: a user address, in no known mapping */
	OBJECT_FOLDED, /* stands for the stacks that were dropped to bound memory */
	OBJECT_FILE, /* name: a path, or as in "[vdso]" and "//anon"; offset: in the file */
	OBJECT_MODULE, /* name: as in "loop"; offset: in its text */
	OBJECT_MODULE_INIT, /* likewise, in its init text */
	OBJECT_KSYMBOL, /* name: of a BPF program or a trampoline; offset: in it */
	OBJECT_NAMED, /* name: of a user function, as a boot record has it */
	N_OBJECT_KINDS,
} ObjectKind;

/* The OBJECT_NAMED that stands for the callers of a user stack that was cut. */
#define CUT_FRAME_NAME "[cut]"

/* Every profile has one object each of the first three kinds, whose ID is its kind. */
#define N_FIXED_OBJECTS OBJECT_FILE

typedef struct Object {
	struct ObjectKey {
		uint32_t kind;
		uint32_t name;
		/*
		 * A string that tells this file from others of its name: the build ID in hex, or
		 * "inode-N-T" for the file that was inode N at T nanoseconds of CLOCK_BOOTTIME.
		 * Empty where neither is known.
		 */
		uint32_t identity;
		uint32_t size; /* of a module's text or init text; 0 if unknown */
	} key;
	uint32_t pid; /* of the first process sampled in it, or 0 */
	uint32_t kept; /* 0 until this process asks for its symbols to be kept; see keeper.c */
} Object;

/* A stack is its innermost frame. In a caller the offset is within the call, not after it. */
typedef struct Frame {
	uint64_t offset;
	uint32_t object;
	uint32_t caller; /* a stack with a lower ID than this one's */
} Frame;

/* The empty stack, which is the caller of every outermost frame. */
#define STACK_ROOT 0

/* Strings that every profile has. */
enum {
	STRING_EMPTY,
	STRING_FOLDED, /* "[folded]": the task and unit of an entry that has lost them */
	STRING_UNKNOWN, /* "[unknown]" */
	STRING_NONE, /* "[none]": the unit of what runs outside any */
	N_FIXED_STRINGS,
};

/* The one event that is not the kernel's. */
#define OFF_CPU_EVENT_ID UINT16_MAX
#define OFF_CPU_EVENT "off_cpu"

/*
 * Where samples have lost their CPU to a fold, their weight is also in entries that have the CPU and
 * no stack. Only a query for one CPU selects those. They go under an event ID of their own, so that
 * no other sum counts the samples twice.
 */
static inline uint16_t event_cpu_total(uint16_t event)
{
	return event ^ 0x8000;
}

static inline bool event_is_cpu_total(uint16_t event)
{
	return event >= event_cpu_total(OFF_CPU_EVENT_ID) && event != OFF_CPU_EVENT_ID;
}

#define CPU_FOLDED UINT16_MAX
#define NSEC_PER_MINUTE (60 * NSEC_PER_SEC)
#define PROFILE_RECENT_MINUTES 60

typedef struct Entry {
	struct EntryKey {
		uint64_t address; /* of the data; 0 if the event has none, or if folded */
		uint32_t stack; /* a single frame if the event has no stacks */
		uint32_t task, unit; /* strings */
		uint32_t
			minute; /* of CLOCK_BOOTTIME, counted from 1; 0 once it is no longer recent */
		uint16_t event; /* the kernel's ID */
		uint16_t cpu;
		uint32_t phase : 8;
		/* Counted from 1: the initcall that the task was in, or 0. */
		uint32_t initcall : 16;
		/* Within a soft reboot, which is part of the runtime phase: its tag. Otherwise 0. */
		uint32_t soft_reboot : 8;
	} key;
	uint64_t weight; /* hits or nanoseconds */
	uint64_t samples;
} Entry;

typedef struct TaskWeight {
	struct TaskWeightKey {
		uint32_t event, task;
	} key;
	uint64_t weight;
} TaskWeight;

typedef struct Profile {
	Pool strings;
	Table objects;

	/* As packed.h has them. Use the functions below for all but their numbers. */
	Table stacks, zones;
	Table entries, contexts;
	Buffer large_sums;
	struct {
		struct ZoneKey key;
		uint32_t id;
	} last_zone; /* nearly always the kernel's */

	/* Sums of the entries, so that a Snapshot's cost does not grow with them. Not stored. */
	Table task_weights;
	uint64_t folded_samples;
	uint32_t n_cpus; /* the highest that has an entry, plus 1 */
} Profile;

int profile_new(Profile **out);
Profile *profile_free(Profile *p);
DEFINE_CLEANUP(Profile *, profile_free)

static inline const char *profile_string(const Profile *p, uint32_t id)
{
	return pool_get(&p->strings, id);
}

static inline Object *profile_object(const Profile *p, uint32_t id)
{
	return table_at(&p->objects, id);
}

static inline Frame profile_frame(const Profile *p, uint32_t stack)
{
	const struct PackedFrameKey *key = &((const PackedFrame *)p->stacks.items.data)[stack].key;
	const struct ZoneKey *zone;

	if (key->zone < FIRST_ZONE)
		return (Frame){ key->offset_low, key->zone, key->caller };

	zone = &((const Zone *)p->zones.items.data)[key->zone - FIRST_ZONE].key;
	return (Frame){ (uint64_t)zone->offset_high << 32 | key->offset_low, zone->object,
			key->caller };
}

static inline Entry profile_entry(const Profile *p, uint32_t id)
{
	const PackedEntry *packed = (const PackedEntry *)p->entries.items.data + id;
	const struct ContextKey *context =
		&((const Context *)p->contexts.items.data)[packed->key.context].key;
	LargeSum sum = { packed->weight, packed->samples };

	if (packed->samples == SUM_IS_LARGE)
		sum = ((const LargeSum *)p->large_sums.data)[packed->weight];

	return (Entry){
		.key = {
			.address = (uint64_t)context->address_high << 32 | packed->key.address_low,
			.stack = packed->key.stack,
			.task = context->task,
			.unit = context->unit,
			.minute = (uint32_t)context->minute_high << 16 | packed->key.minute_low,
			.event = context->event,
			.cpu = packed->key.cpu,
			.phase = context->phase,
			.initcall = context->initcall,
			.soft_reboot = context->soft_reboot,
		},
		.weight = sum.weight,
		.samples = sum.samples,
	};
}

/* It is "[folded]", alone or in place of a leaf's callers. */
static inline bool profile_stack_is_folded(const Profile *p, uint32_t id)
{
	Frame leaf = profile_frame(p, id);

	return leaf.object == OBJECT_FOLDED ||
	       profile_frame(p, leaf.caller).object == OBJECT_FOLDED;
}

static inline uint32_t profile_minute(uint64_t boottime)
{
	return boottime / NSEC_PER_MINUTE + 1;
}

/* These return an ID, or -ENOMEM. */
int profile_add_object(Profile *p, ObjectKind kind, const char *name, const char *identity,
		       uint32_t size);
int profile_add_entry(Profile *p, const struct EntryKey *key, uint64_t weight, uint64_t samples);

/* For profile_add_frame(): makes it `last_zone`. */
int profile_use_zone(Profile *p, struct ZoneKey zone);

static ALWAYS_INLINE int profile_add_frame(Profile *p, uint32_t caller, uint32_t object,
					   uint64_t offset)
{
	struct PackedFrameKey key = { offset, object, caller };

	if (offset > UINT32_MAX || object >= FIRST_ZONE) {
		struct ZoneKey zone = { object, offset >> 32 };

		if (memcmp(&zone, &p->last_zone.key, sizeof(zone)) != 0 &&
		    profile_use_zone(p, zone) < 0)
			return -ENOMEM;
		key.zone = p->last_zone.id;
	}

	return TABLE_ADD(&p->stacks, PackedFrame, &key);
}

/* Give `to` what has this ID in `from`. */
int profile_copy_string(Profile *to, const Profile *from, uint32_t id);
int profile_copy_object(Profile *to, const Profile *from, uint32_t id);

/* Leaves it its strings, objects and stacks. */
void profile_drop_entries(Profile *p);

/* For a fold, which has dropped the index. Its key may recur, and it is left out of the sums. */
int profile_append_entry(Profile *p, const Entry *entry);

/* Frames and entries are written unpacked, so the bytes do not depend on how they are held. */
void profile_encode(const Profile *p, Buffer *out);
/* Checks every ID, so that the result can be used without further checks. */
int profile_decode(Reader *in, Profile **out);
