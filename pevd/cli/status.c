/* SPDX-License-Identifier: GPL-2.0 */
#include <inttypes.h>

#include "cli/ask.h"
#include "cli/commands.h"
#include "cli/grid.h"
#include "model/share.h"

typedef const char *const KeyMap[][2];

/* From the snapshot's keys to ours. */
static KeyMap top_keys = {
	{ "Mode", "mode" },
	{ "Version", "version" },
	{ "BootId", "boot_id" },
	{ "TimeNs", "time_ns" },
	{ "Phase", "phase" },
	{ "PhaseEndNs", "phase_end_ns" },
	{ "OnlineCpus", "online_cpus" },
	{ "Unavailable", "unavailable" },
	{ "OffCpu", "off_cpu" },
	{ "UserStacks", "user_stacks" },
	{ "SideBandLost", "side_band_lost" },
	{ "SideBandDropped", "side_band_dropped" },
	{ "SymbolsNotKept", "symbols_not_kept" },
	{ "Malformed", "malformed" },
	{ "Folded", "folded" },
	{ "CallsMissed", "calls_missed" },
	{ "CheckpointError", "checkpoint_error" },
	{ "FlightRecorder", "flight_recorder" },
	{ "HistoryError", "history_error" },
	{ "Cost", "cost" },
};

static KeyMap event_keys = {
	{ "Counts", "count" },	       { "Units", "unit" },
	{ "Sources", "source" },       { "Definitions", "definition" },
	{ "SinceNs", "since_ns" },     { "Gaps", "gaps" },
	{ "Samples", "samples" },      { "Lost", "lost" },
	{ "Fallbacks", "fallback" },   { "EnabledNs", "enabled_ns" },
	{ "RunningNs", "running_ns" }, { "GapCount", "gap_count" },
	{ "GapNs", "gap_ns" },
};

static json_object *make_status(json_object *snapshot)
{
	json_object *status = json_object_new_object(), *events = json_object_new_object();

	for (size_t i = 0; i < ELEMENTSOF(top_keys); i++)
		json_share(status, top_keys[i][1], json_get(snapshot, top_keys[i][0]));

	json_object_object_foreach(json_get(snapshot, "Counts"), name, unused) {
		json_object *event = json_object_new_object();

		(void)unused;
		for (size_t i = 0; i < ELEMENTSOF(event_keys); i++)
			json_share(event, event_keys[i][1],
				   json_get(json_get(snapshot, event_keys[i][0]), name));
		json_object_object_add(events, name, event);
	}

	json_object_object_add(status, "events", events);
	return status;
}

static void print_cpus(json_object *cpus)
{
	size_t n = json_length(cpus);

	printf("CPUs:    ");
	for (size_t first = 0, last; first < n; first = last + 1) {
		int cpu = json_object_get_int(json_at(cpus, first));

		for (last = first; last + 1 < n && json_object_get_int(json_at(cpus, last + 1)) ==
							   cpu + (int)(last + 1 - first);)
			last++;

		printf("%s%d", first > 0 ? "," : "", cpu);
		if (last > first)
			printf("-%d", cpu + (int)(last - first));
	}
	puts(" online");
}

static void print_phases(json_object *status)
{
	char time[AMOUNT_SIZE];

	if (!json_get(status, "phase"))
		return;

	printf("Phase:   %s", json_string(status, "phase"));
	json_object_object_foreach(json_get(status, "phase_end_ns"), name, end)
		printf("; %s ended at %s", name, format_ns(time, json_object_get_uint64(end)));
	putchar('\n');
}

static void print_off_cpu(json_object *tally)
{
	char time[AMOUNT_SIZE];

	if (!tally)
		return;

	printf("Sleeps:  %s in off_cpu, %s lost; from %s", json_string(tally, "samples"),
	       json_string(tally, "lost"), format_ns(time, json_number(tally, "since_ns")));
	if (json_get(tally, "until_ns"))
		printf(" to %s", format_ns(time, json_number(tally, "until_ns")));
	if (json_number(tally, "gap_ns") > 0)
		printf(", but for %s", format_ns(time, json_number(tally, "gap_ns")));
	putchar('\n');
}

/* Rounded down, so that it says 100% only if all are. */
static void print_whole(const char *before, uint64_t whole, uint64_t cut, const char *what)
{
	uint64_t tenths = whole * 1000 / (whole + cut);

	printf("%s%" PRIu64 ".%" PRIu64 "%% of %" PRIu64 " %s", before, tenths / 10, tenths % 10,
	       whole + cut, what);
}

static void print_user_stacks(json_object *tally)
{
	uint64_t whole = json_number(tally, "samples_whole"),
		 cut = json_number(tally, "samples_cut");
	uint64_t slept = json_number(tally, "sleeps_whole"),
		 lost = json_number(tally, "sleeps_cut");

	if (whole + cut + slept + lost == 0)
		return;

	printf("Stacks:  the user part is whole");
	if (whole + cut > 0)
		print_whole(" in ", whole, cut, "samples");
	if (slept + lost > 0)
		print_whole(whole + cut > 0 ? " and " : " in ", slept, lost, "sleeps");
	putchar('\n');
}

static void print_flight(json_object *flight)
{
	static KeyMap findings = {
		{ "nothing", "it held no earlier boot" },
		{ "shutdown", "the last boot in it was shut down" },
		{ "pending", "pevd-recover.service has yet to read what it held" },
		{ "unsaved", "it held a boot that died, whose record cannot be written yet: " },
		{ "recorded", "it held a boot that died; see pevctl why " },
		{ "unreadable", "what it held cannot be used: " },
	};
	char size[AMOUNT_SIZE];

	if (!flight) {
		puts("Flight:  no region, so a panic leaves nothing; see pevctl cmdline --flight");
		return;
	}

	printf("Flight:  %s at %#" PRIx64 ", %s",
	       format_bytes(size, json_number(flight, "size_bytes")),
	       json_number(flight, "address"),
	       json_object_get_boolean(json_get(flight, "recording")) ?
		       "recording" :
		       "which this kernel does not record in");
	for (size_t i = 0; i < ELEMENTSOF(findings); i++)
		if (streq(json_string(flight, "found"), findings[i][0]))
			printf("; %s%s%s", findings[i][1], json_string(flight, "boot_id"),
			       json_string(flight, "reason"));
	putchar('\n');
}

static void print_cost(json_object *cost)
{
	char cpu[AMOUNT_SIZE], resident[AMOUNT_SIZE], checkpoint[AMOUNT_SIZE], rings[AMOUNT_SIZE];

	printf("Cost:    %s of CPU since pevd last started; %s resident, %s checkpoint, %s rings\n",
	       format_ns(cpu, json_number(cost, "cpu_ns")),
	       json_get(cost, "resident_bytes") ?
		       format_bytes(resident, json_number(cost, "resident_bytes")) :
		       "unknown",
	       format_bytes(checkpoint, json_number(cost, "checkpoint_bytes")),
	       format_bytes(rings, json_number(cost, "ring_bytes")));
}

static void print_warnings(json_object *status)
{
	static KeyMap warnings = {
		{ "side_band_lost",
		  "records of tasks and mappings were lost, so some frames are unknown" },
		{ "side_band_dropped",
		  "mappings and cgroups were dropped to bound memory, so some frames or units are unknown" },
		{ "symbols_not_kept",
		  "sampled files have no kept symbols, so their frames have names only while the files stay in place" },
		{ "malformed", "records could not be read" },
		{ "folded", "samples have lost their stacks to bound memory" },
		{ "calls_missed", "calls were nested too deeply to be timed" },
	};

	for (size_t i = 0; i < ELEMENTSOF(warnings); i++)
		if (json_number(status, warnings[i][0]) > 0)
			printf("Note:    %" PRIu64 " %s\n", json_number(status, warnings[i][0]),
			       warnings[i][1]);

	json_object_object_foreach(json_get(status, "events"), name, event) {
		Share share = { json_number(event, "enabled_ns"),
				json_number(event, "running_ns") };

		if (share_is_partial(share))
			printf("Note:    %s had a counter for only %.2f%% of the time\n", name,
			       share_percent(share));
	}

	if (json_string(status, "checkpoint_error")[0])
		printf("Note:    the checkpoint cannot be written: %s\n",
		       json_string(status, "checkpoint_error"));
	if (json_string(status, "history_error")[0])
		printf("Note:    the history is not being stored: %s\n",
		       json_string(status, "history_error"));
}

static int print_events(json_object *events)
{
	CLEANUP(grid_clear) Grid grid = { .n_columns = 5, .left_aligned = 1 << 0 | 1 << 4 };

	if (json_object_object_length(events) == 0)
		return 0;

	grid_add_headings(&grid, "EVENT COUNT SAMPLES LOST DEFINITION");
	json_object_object_foreach(events, name, event) {
		grid_add(&grid, "%s", name);
		grid_add_amount(&grid, json_number(event, "count"),
				streq(json_string(event, "unit"), "ns"));
		grid_add(&grid, "%s",
			 json_get(event, "samples") ? json_string(event, "samples") : "-");
		grid_add(&grid, "%s", json_get(event, "lost") ? json_string(event, "lost") : "-");
		grid_add(&grid, "%s", json_string(event, "definition"));
	}

	putchar('\n');
	return grid_print(&grid);
}

/* Hardware events, those that pevd runs itself, and any other that has a gap. */
static int print_late_events(json_object *events)
{
	CLEANUP(grid_clear)
	Grid grid = { .n_columns = 6, .left_aligned = 1 << 0 | 1 << 1 | 1 << 5 };

	json_object_object_foreach(events, name, event) {
		bool is_persistent = streq(json_string(event, "source"), "persistent");
		bool has_gaps = json_number(event, "gap_count") > 0;

		if (is_persistent && !has_gaps && !json_number(event, "since_ns"))
			continue;
		if (grid.cells.size == 0) {
			putchar('\n');
			grid_add_headings(&grid, "EVENT SOURCE SINCE GAPS UNWATCHED NOTE");
		}

		grid_add(&grid, "%s", name);
		grid_add(&grid, "%s", json_string(event, "source"));
		grid_add_amount(&grid, json_number(event, "since_ns"), true);
		grid_add(&grid, "%s",
			 json_get(event, "gap_count") ? json_string(event, "gap_count") : "?");
		if (has_gaps)
			grid_add_amount(&grid, json_number(event, "gap_ns"), true);
		else
			grid_add(&grid, "-");
		if (is_persistent && has_gaps)
			grid_add(&grid, "nohz_full CPUs are counted, but not sampled");
		else
			grid_add(&grid, "%s",
				 json_get(event, "fallback") ? json_string(event, "fallback") :
							       "-");
	}

	return grid_print(&grid);
}

static int print_unavailable(json_object *unavailable)
{
	CLEANUP(grid_clear) Grid grid = { .n_columns = 2, .left_aligned = 1 << 0 | 1 << 1 };

	if (json_object_object_length(unavailable) == 0)
		return 0;

	grid_add_headings(&grid, "UNAVAILABLE REASON");
	json_object_object_foreach(unavailable, name, reason) {
		grid_add(&grid, "%s", name);
		grid_add(&grid, "%s", json_object_get_string(reason));
	}

	putchar('\n');
	return grid_print(&grid);
}

int command_status(const Arguments *args)
{
	CLEANUP(json_object_putp) json_object *snapshot = NULL;
	CLEANUP(json_object_putp) json_object *status = NULL;
	int r = ask_snapshot(&snapshot);

	if (r < 0)
		return r;

	status = make_status(snapshot);
	if (args->given & ARG_JSON) {
		json_print(status);
		return 0;
	}

	printf("Mode:    %s\n", json_string(status, "mode"));
	print_phases(status);
	print_cpus(json_get(status, "online_cpus"));
	print_off_cpu(json_get(status, "off_cpu"));
	print_user_stacks(json_get(status, "user_stacks"));
	print_flight(json_get(status, "flight_recorder"));
	print_cost(json_get(status, "cost"));
	print_warnings(status);

	return print_events(json_get(status, "events"))		     ?:
		       print_late_events(json_get(status, "events")) ?:
		       print_unavailable(json_get(status, "unavailable"));
}
