/* SPDX-License-Identifier: GPL-2.0 */
#include "collect/ingest.h"

static bool is_tracepoint(const PmuEvent *event, const char *name)
{
	const char *rest = startswith(event->definition, name);

	return rest && (rest[0] == '\0' || rest[0] == ',');
}

static int start(State *state, const Sample *sample, const struct EntryKey *key, uint64_t function)
{
	const Region *region = space_find(&state->kernel, function);

	return timeline_start_initcall(
		&state->timeline,
		&(Initcall){
			.start = sample->time,
			.offset = region ? function - region->start + region->offset : function,
			.object = region ? region->object : OBJECT_KERNEL,
			.unit = key->unit,
			.tid = sample->tid,
			.phase = ingest_recorded_phase(key),
			.state = INITCALL_OPEN,
		});
}

int ingest_initcall(State *state, const PmuEvent *event, const Sample *sample,
		    const struct EntryKey *key)
{
	InitcallFields fields;

	RECORD_FIELDS(event, sample, &fields);

	/* By name too, for a second event on the same tracepoint would report each twice. */
	if (streq(event->name, "initcall_start") && ingest_recorded_phase(key) != PHASE_RUNTIME &&
	    is_tracepoint(event, "initcall:initcall_start"))
		return start(state, sample, key, fields.function);

	if (streq(event->name, "initcall_finish") &&
	    is_tracepoint(event, "initcall:initcall_finish"))
		timeline_finish_initcall(&state->timeline, sample->tid, sample->time,
					 fields.result);
	return 0;
}
