/* SPDX-License-Identifier: GPL-2.0 */
#include "export/boot.h"

#include "base/text.h"

static int set_text(json_object *to, const char *key, const Profile *p, uint32_t string)
{
	CLEANUP(freep) char *text = text_escape(profile_string(p, string));

	if (!text)
		return -ENOMEM;

	json_set_string(to, key, text);
	return 0;
}

static void set_time(json_object *to, const char *key, const BootFacts *facts, uint64_t time)
{
	json_set_signed(to, key, (int64_t)time - facts->clock_offset);
}

static int add_initcall(json_object *to, const BootFacts *facts, const Initcall *call, Profile *p,
			Namer *namer)
{
	const struct ObjectKey object = profile_object(p, call->object)->key;
	int frame = profile_add_frame(p, STACK_ROOT, call->object, call->offset);
	int name = frame < 0 ? frame : namer_name(namer, frame);
	bool returned = call->state == INITCALL_RETURNED;
	uint64_t duration = returned ? call->end - call->start : UINT64_MAX;

	if (name < 0)
		return name;

	json_set_string(to, "name", pool_get(namer_names(namer), name));
	json_set_string(to, "phase", phase_name(call->phase));
	set_time(to, "start_ns", facts, call->start);
	json_set(to, "duration_ns", returned ? json_object_new_uint64(duration) : NULL);
	/* A sample stands for all the time since the one before, which may have begun earlier. */
	json_set(to, "running_ns",
		 facts->has_clock ? json_object_new_uint64(MIN(call->running, duration)) : NULL);
	json_set(to, "result", returned ? json_object_new_int(call->result) : NULL);

	if (object.kind == OBJECT_KERNEL) {
		json_set_number(to, "address", call->offset);
		return 0;
	}

	return set_text(to, "module", p, object.name) ?: set_text(to, "unit", p, call->unit);
}

static int add_unit(json_object *to, const UnitTimes *times, const Profile *p)
{
	int r = set_text(to, "name", p, times->key.unit);

	json_set_string(to, "phase", phase_name(times->key.phase));
	json_set_number(to, "running_ns", times->running);
	json_set_number(to, "waiting_ns", times->waiting);
	json_set_number(to, "blocked_ns", times->blocked);
	return r;
}

int export_timeline(json_object *to, const BootFacts *facts, const Timeline *t, Profile *p,
		    Namer *namer)
{
	json_object *ends = json_set(to, "counted_until_ns", json_object_new_object());
	json_object *initcalls = json_set(to, "initcalls", json_object_new_array());
	json_object *units = json_set(to, "units", json_object_new_array());
	int r = 0;

	json_set_signed(to, "log_offset_ns", facts->clock_offset);
	set_time(to, "start_ns", facts, facts->start);
	for (Phase phase = 0; phase < MIN(facts->n_ended, N_BOOT_PHASES); phase++)
		set_time(ends, phase_name(phase), facts, facts->phase_end[phase]);

	for (uint32_t i = 0; i < timeline_n_initcalls(t) && r == 0; i++)
		r = add_initcall(json_append(initcalls, json_object_new_object()), facts,
				 timeline_initcall(t, i), p, namer);

	for (uint32_t i = 0; i < t->units.n && r == 0; i++)
		r = add_unit(json_append(units, json_object_new_object()), table_at(&t->units, i),
			     p);

	return r;
}
