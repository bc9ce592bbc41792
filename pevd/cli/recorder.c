/* SPDX-License-Identifier: GPL-2.0 */
#include "cli/recorder.h"

#include "base/log.h"
#include "cli/client.h"
#include "history/boot-record.h"
#include "system/boot-watch.h"

/* Without an initramfs the kernel ends two phases, one straight after the other. */
#define MIN_INITRD_NS 20000000

typedef const char *const KeyMap[][2];

static int64_t counted_until(const Recorder *rec, Phase phase)
{
	json_object *end = json_get(json_get(rec->boot, "counted_until_ns"), phase_name(phase));

	return end ? json_object_get_int64(end) : json_signed(rec->snapshot, "TimeNs");
}

static void add_phase(const Recorder *rec, json_object *phases, Phase phase, int64_t *start,
		      int64_t end)
{
	json_object *item = json_append(phases, json_object_new_object());

	end = MAX(end, *start);
	json_set_string(item, "name", phase_name(phase));
	json_set_signed(item, "start_ns", *start);
	json_set_signed(item, "end_ns", end);
	json_set_signed(item, "counted_until_ns", rec->boot ? counted_until(rec, phase) : end);
	*start = end;
}

static bool is_persistent(const Recorder *rec)
{
	return streq(json_string(rec->snapshot, "Mode"), "persistent");
}

/* When systemd started, or pevd if that was earlier, in an initramfs without systemd. */
static int64_t init_of_stock(const Recorder *rec)
{
	int64_t systemd = (int64_t)(rec->marks.initrd ?: rec->marks.userspace);
	int64_t pevd = json_signed(rec->boot, "start_ns");

	return pevd && (!systemd || pevd < systemd) ? pevd : systemd;
}

/* The first mark is the kernel's. The later ones are systemd's, where there is one. */
static void add_phases(const Recorder *rec, json_object *phases)
{
	const BootMarks *marks = &rec->marks;
	int64_t now = json_signed(rec->snapshot, "TimeNs"),
		start = is_persistent(rec) ? json_signed(rec->boot, "start_ns") : 0;
	int64_t init = is_persistent(rec) ? counted_until(rec, PHASE_KERNEL) : init_of_stock(rec);

	add_phase(rec, phases, PHASE_KERNEL, &start, init);
	if (in_initrd()) {
		add_phase(rec, phases, PHASE_INITRD, &start, now);
		return;
	}

	if (marks->initrd ||
	    (rec->boot &&
	     counted_until(rec, PHASE_INITRD) > counted_until(rec, PHASE_KERNEL) + MIN_INITRD_NS))
		add_phase(rec, phases, PHASE_INITRD, &start,
			  (int64_t)marks->userspace ?: counted_until(rec, PHASE_INITRD));

	add_phase(rec, phases, PHASE_USERSPACE, &start,
		  rec->systemd ? (int64_t)marks->finish ?: now :
				 counted_until(rec, PHASE_USERSPACE));
}

static void add_events(const Recorder *rec, json_object *events)
{
	static KeyMap keys = {
		{ "Units", "unit" },
		{ "Sources", "source" },
		{ "Definitions", "definition" },
		{ "SinceNs", "since_ns" },
		{ "Samples", "samples" },
		{ "Lost", "lost" },
		{ "Unlisted", "unlisted" },
		{ "Gaps", "gaps" },
		{ "PhaseShares", "shares" },
	};

	json_object_object_foreach(json_get(rec->snapshot, "Counts"), name, unused) {
		json_object *event = json_set(events, name, json_object_new_object());

		(void)unused;
		for (size_t i = 0; i < ELEMENTSOF(keys); i++)
			json_share(event, keys[i][1],
				   json_get(json_get(rec->snapshot, keys[i][0]), name));
		if (json_get(event, "shares"))
			json_object_object_del(json_get(event, "shares"),
					       phase_name(PHASE_RUNTIME));
		json_set(event, "counts", json_object_new_object());
	}
}

static int add_counts(json_object *events, const char *phase)
{
	CLEANUP(json_object_putp) json_object *counts = NULL;
	int r = client_call_json("Counts", &(Arguments){ .phase = phase }, &counts);

	if (r < 0)
		return r;

	json_object_object_foreach(counts, name, per_cpu)
		if (json_get(events, name))
			json_share(json_get(json_get(events, name), "counts"), phase, per_cpu);
	return 0;
}

static int add_functions(json_object *functions, const char *phase)
{
	static const char *const keys[] = {
		"name", "calls", "total_ns", "self_ns", "sleep_ns", NULL
	};
	CLEANUP(json_object_putp) json_object *rows = NULL;
	int r = client_call_json("Functions", &(Arguments){ .phase = phase }, &rows);

	if (r == 0)
		json_set(functions, phase, json_name_columns(rows, keys));
	return r;
}

/* Gives the hits of built-in initcalls their `symbol`, as `pevctl events` does. */
static void name_initcall_hits(json_object *hits, json_object *initcalls)
{
	CLEANUP(json_object_putp) json_object *names = json_object_new_object();

	for (size_t i = 0; i < json_length(initcalls); i++) {
		json_object *call = json_at(initcalls, i);

		if (json_get(call, "address"))
			json_share(names, json_string(call, "address"), json_get(call, "name"));
		json_object_object_del(call, "address");
	}

	for (size_t i = 0; i < json_length(hits); i++) {
		json_object *fields = json_get(json_at(hits, i), "fields");

		json_share(fields, "symbol", json_get(names, json_string(fields, "func")));
	}
}

static int add_recorded(const Recorder *rec, json_object *record)
{
	static const char *const keys[] = { "name", "time_ns", "cpu", "fields", NULL };
	CLEANUP(json_object_putp) json_object *rows = NULL;
	CLEANUP(json_object_putp) json_object *hits = NULL;
	int r = client_call_json("Events", &(Arguments){}, &rows);

	if (r < 0)
		return r;

	hits = json_name_columns(rows, keys);
	name_initcall_hits(hits, json_get(record, "initcalls"));

	for (size_t i = 0; i < json_length(hits); i++) {
		json_object *hit = json_at(hits, i), *module;

		if (json_signed(hit, "time_ns") > counted_until(rec, PHASE_USERSPACE))
			break;

		json_append(json_get(record, "recorded"), json_object_get(hit));
		if (!streq(json_string(hit, "name"), "module_load"))
			continue;

		module = json_append(json_get(record, "modules"), json_object_new_object());
		json_set_string(module, "name", json_string(json_get(hit, "fields"), "name"));
		json_share(module, "time_ns", json_get(hit, "time_ns"));
	}

	return 0;
}

static void add_faults(const Recorder *rec, json_object *record)
{
	static KeyMap keys = {
		{ "SideBandLost", "side_band_lost" },
		{ "Malformed", "malformed" },
		{ "Folded", "folded" },
		{ "CallsMissed", "calls_missed" },
	};
	json_object *counts =
		json_get(json_get(json_get(record, "events"), "initcall_start"), "counts");
	json_object *faults = json_get(record, "faults");
	uint64_t counted = 0, listed = json_length(json_get(record, "initcalls"));

	for (size_t i = 0; i < ELEMENTSOF(keys); i++)
		json_share(faults, keys[i][1], json_get(rec->snapshot, keys[i][0]));
	if (!counts)
		return;

	json_object_object_foreach(counts, phase, per_cpu) {
		(void)phase;
		for (size_t cpu = 0; cpu < json_length(per_cpu); cpu++)
			counted += json_object_get_uint64(json_at(per_cpu, cpu));
	}
	json_set_number(faults, "initcalls_missed", counted > listed ? counted - listed : 0);
}

static int add_collected(const Recorder *rec, json_object *record)
{
	json_object *phases = json_get(record, "phases");
	int r = 0;

	if (is_persistent(rec))
		json_share(record, "log_offset_ns", json_get(rec->boot, "log_offset_ns"));
	json_share(record, "off_cpu", json_get(rec->snapshot, "OffCpu"));
	json_share(record, "initcalls", json_get(rec->boot, "initcalls"));
	json_share(record, "profile", json_get(rec->boot, "profile"));
	add_events(rec, json_get(record, "events"));

	for (size_t i = 0; i < json_length(phases) && r == 0; i++) {
		const char *phase = json_string(json_at(phases, i), "name");

		if (is_persistent(rec) || !streq(phase, phase_name(PHASE_KERNEL)))
			r = add_counts(json_get(record, "events"), phase);
		if (r == 0 && json_number(rec->snapshot, "TimedFunctions") > 0)
			r = add_functions(json_get(record, "functions"), phase);
	}
	if (r < 0)
		return r;

	add_faults(rec, record);
	return add_recorded(rec, record);
}

/* As it is for a boot of which pevd collected nothing. */
static void add_empty_parts(json_object *record)
{
	static const char *const lists[] = { "events", "names", "calls", "samples" };
	json_object *profile;

	json_set(record, "events", json_object_new_object());
	json_set(record, "faults", json_object_new_object());
	json_set(record, "initcalls", json_object_new_array());
	json_set(record, "modules", json_object_new_array());
	json_set(record, "functions", json_object_new_object());
	json_set(record, "recorded", json_object_new_array());

	profile = json_set(record, "profile", json_object_new_object());
	for (size_t i = 0; i < ELEMENTSOF(lists); i++)
		json_set(profile, lists[i], json_object_new_array());
}

int recorder_make(const Recorder *rec, json_object **out)
{
	static KeyMap keys = {
		{ "BootId", "boot_id" },
		{ "Version", "pevd_version" },
		{ "Mode", "mode" },
		{ "Unavailable", "unavailable" },
	};
	CLEANUP(json_object_putp) json_object *record = json_object_new_object();
	int r;

	json_set_string(record, "format", BOOT_RECORD_FORMAT);
	json_set_number(record, "version", BOOT_RECORD_VERSION);
	for (size_t i = 0; i < ELEMENTSOF(keys); i++)
		json_share(record, keys[i][1], json_get(rec->snapshot, keys[i][0]));
	json_set_string(record, "end", rec->end);
	recorder_add_machine(record);
	add_phases(rec, json_set(record, "phases", json_object_new_array()));
	add_empty_parts(record);

	r = recorder_add_units(rec, record) ?: rec->boot ? add_collected(rec, record) : 0;
	if (r < 0)
		return r;

	*out = TAKE_PTR(record);
	return 0;
}
