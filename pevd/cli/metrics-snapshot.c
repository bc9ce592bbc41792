/* SPDX-License-Identifier: GPL-2.0 */

/* No label holds a task, a unit or a symbol, so the series are bounded by events times CPUs. */

#include "base/clock.h"
#include "cli/metrics.h"
#include "model/profile.h"

#define NSEC_PER_MSEC UINT64_C(1000000)

/* clang-format off */
static const Family
	up = { "up", "Whether pevd answered." },
	written = { "metrics_timestamp_seconds", "When these metrics were made, since 1970." },
	info = { "info", "The version of pevd, and its mode." },
	online = { "online_cpus", "CPUs that are online." },
	checkpoint = { "checkpoint_failing", "Whether pevd cannot write its checkpoint." },

	hits = { "event_hits_total", "Hits of an event on a CPU." },
	seconds = { "event_seconds_total", "Time that an event has counted on a CPU." },
	enabled = { "event_enabled_seconds_total", "Time that a hardware event was on, over all CPUs." },
	running = { "event_running_seconds_total", "The part of that in which it had a counter." },
	event_info = { "event_info", "Where an event's counts come from, and its definition." },
	start = { "event_start_time_seconds", "When an event began to be watched, since 1970." },
	unavailable = { "event_unavailable", "An event that does not run, and why." },
	gaps = { "event_gaps_total", "Spans in which a CPU was not watched for an event." },
	gap_time = { "event_gap_seconds_total", "The length of those spans, over all CPUs." },
	samples = { "samples_total", "Samples of an event that pevd has read." },
	lost = { "samples_lost_total", "Samples of an event that were lost." },
	unlisted = { "event_unlisted_total", "Hits of a rare event that are too old to be listed." };

static const struct {
	const char *map, *key; /* the first is NULL for a key of the snapshot itself */
	Family family;
} numbers[] = {
	{ NULL, "SideBandLost",
	  { "side_band_lost_total", "Records of tasks and mappings that were lost." } },
	{ NULL, "SideBandDropped",
	  { "side_band_dropped_total", "Mappings and cgroups that were dropped to bound memory." } },
	{ NULL, "SymbolsNotKept",
	  { "symbol_files_not_kept", "Sampled files of whose symbols pevd has no copy." } },
	{ NULL, "Malformed",
	  { "records_malformed_total", "Records from the kernel that could not be read." } },
	{ NULL, "Folded",
	  { "samples_folded_total", "Samples whose stacks were dropped to bound memory." } },
	{ NULL, "CallsMissed",
	  { "function_calls_missed_total", "Calls that were nested too deeply to be timed." } },
	{ "Cost", "cpu_ns",
	  { "process_cpu_seconds_total", "CPU time of the running pevd process." } },
	{ "Cost", "resident_bytes",
	  { "process_resident_memory_bytes", "Resident memory of the running pevd process." } },
	{ "Cost", "ring_bytes", { "ring_bytes", "Size of the kernel's rings." } },
	{ "Cost", "checkpoint_bytes", { "checkpoint_bytes", "Size of pevd's checkpoint." } },
};
/* clang-format on */

static json_object *entry_of(json_object *snapshot, const char *map, const char *name)
{
	return json_get(json_get(snapshot, map), name);
}

/* To the millisecond, so that it is the same in each run for as long as the clock is not set. */
static uint64_t wall_time_of(uint64_t boottime)
{
	uint64_t uptime = clock_now(CLOCK_BOOTTIME), now = clock_now(CLOCK_REALTIME);

	return (now - MIN(now, uptime)) / NSEC_PER_MSEC * NSEC_PER_MSEC + boottime;
}

static bool is_online(json_object *snapshot, size_t cpu)
{
	json_object *cpus = json_get(snapshot, "OnlineCpus");

	for (size_t i = 0; i < json_length(cpus); i++)
		if (json_object_get_uint64(json_at(cpus, i)) == cpu)
			return true;

	return false;
}

/* A virtual machine can have hundreds of possible CPUs that never come. */
static void add_counts(json_object *families, json_object *snapshot, const char *name)
{
	json_object *per_cpu = entry_of(snapshot, "PerCpu", name);
	bool is_ns = streq(json_string(json_get(snapshot, "Units"), name), "ns");

	for (size_t cpu = 0; cpu < json_length(per_cpu); cpu++) {
		uint64_t count = json_object_get_uint64(json_at(per_cpu, cpu));
		char number[24];

		snprintf(number, sizeof(number), "%zu", cpu);
		if (count > 0 || is_online(snapshot, cpu))
			families_add(families, is_ns ? &seconds : &hits,
				     LABELS("event", name, "cpu", number), count);
	}
}

static void add_event(json_object *families, json_object *snapshot, const char *name)
{
	const char *const *labels = LABELS("event", name);
	json_object *since = entry_of(snapshot, "SinceNs", name);

	add_counts(families, snapshot, name);
	families_add(families, &event_info,
		     LABELS("event", name, "source",
			    json_string(json_get(snapshot, "Sources"), name), "definition",
			    json_string(json_get(snapshot, "Definitions"), name)),
		     1);
	if (since)
		families_add(families, &start, labels, wall_time_of(json_object_get_uint64(since)));
	families_add_known(families, &gaps, labels, entry_of(snapshot, "GapCount", name));
	families_add_known(families, &gap_time, labels, entry_of(snapshot, "GapNs", name));
	families_add_known(families, &enabled, labels, entry_of(snapshot, "EnabledNs", name));
	families_add_known(families, &running, labels, entry_of(snapshot, "RunningNs", name));
	families_add_known(families, &samples, labels, entry_of(snapshot, "Samples", name));
	families_add_known(families, &lost, labels, entry_of(snapshot, "Lost", name));
	families_add_known(families, &unlisted, labels, entry_of(snapshot, "Unlisted", name));
}

static void add_off_cpu(json_object *families, json_object *off_cpu)
{
	const char *const *labels = LABELS("event", OFF_CPU_EVENT);

	families_add(families, &start, labels, wall_time_of(json_number(off_cpu, "since_ns")));
	families_add_known(families, &gap_time, labels, json_get(off_cpu, "gap_ns"));
	families_add_known(families, &samples, labels, json_get(off_cpu, "samples"));
	families_add_known(families, &lost, labels, json_get(off_cpu, "lost"));
}

static void add_events(json_object *families, json_object *snapshot)
{
	json_object *counts = json_get(snapshot, "Counts");
	json_object *reasons = json_get(snapshot, "Unavailable");

	if (counts) {
		json_object_object_foreach(counts, name, count) {
			(void)count;
			add_event(families, snapshot, name);
		}
	}
	if (json_get(snapshot, "OffCpu") && !json_get(counts, OFF_CPU_EVENT))
		add_off_cpu(families, json_get(snapshot, "OffCpu"));
	if (reasons) {
		json_object_object_foreach(reasons, name, reason)
			families_add(
				families, &unavailable,
				LABELS("event", name, "reason", json_object_get_string(reason)), 1);
	}
}

void families_add_snapshot(json_object *families, json_object *snapshot)
{
	families_add(families, &up, NULL, snapshot != NULL);
	families_add(families, &written, NULL, clock_now(CLOCK_REALTIME));
	if (!snapshot)
		return;

	families_add(families, &info,
		     LABELS("version", json_string(snapshot, "Version"), "mode",
			    json_string(snapshot, "Mode")),
		     1);
	if (json_length(json_get(snapshot, "OnlineCpus")) > 0)
		families_add(families, &online, NULL,
			     json_length(json_get(snapshot, "OnlineCpus")));
	add_events(families, snapshot);

	for (size_t i = 0; i < ELEMENTSOF(numbers); i++)
		families_add_known(families, &numbers[i].family, NULL,
				   numbers[i].map ?
					   entry_of(snapshot, numbers[i].map, numbers[i].key) :
					   json_get(snapshot, numbers[i].key));
	if (json_get(snapshot, "CheckpointError"))
		families_add(families, &checkpoint, NULL,
			     json_string(snapshot, "CheckpointError")[0] != '\0');
}
