/* SPDX-License-Identifier: GPL-2.0 */
#pragma once

#include "history/boot-record.h"
#include "history/why.h"

/* What docs/records.md says of a record's keys. */

/* The positions in an item of "profile"."calls", and in one of "profile"."samples". */
enum {
	CALL_CALLER,
	CALL_NAME,
	CALL_KERNEL
};
enum {
	SAMPLE_EVENT,
	SAMPLE_PHASE,
	SAMPLE_CALL,
	SAMPLE_TASK,
	SAMPLE_UNIT,
	SAMPLE_CPU,
	SAMPLE_INITCALL,
	SAMPLE_WEIGHT,
	SAMPLE_SAMPLES,
};

static inline int64_t number_at(json_object *list, size_t position)
{
	return json_object_get_int64(json_at(list, position));
}

/* For a position that holds one in "profile"."names". */
static inline const char *name_at(json_object *names, json_object *item, size_t position)
{
	return json_object_get_string(json_at(names, number_at(item, position)));
}

/* The part that a key of the record belongs to. One that is not known is the head's. */
BootRecordPart record_format_part(const char *key);
/* Checks the parts up to `part`, and fills in the lists and maps that they leave out. */
int record_format_check(json_object *json, BootRecordPart part, Why *why);
